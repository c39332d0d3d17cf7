from ciel.source import kinds
from ciel.source.libclang import clang
from ciel.source.parse import parse


def test_the_sites_of_a_function_that_did_not_parse_are_doubtful(tmp_path):
    (tmp_path / "a.c").write_text("""
        float whole(float x) { return x * x; }
        float broken(float x) { constexpr float scale = 2; float y = x + 1; return y * scale; }
        float later(float x) { return x - 1; }""")
    parsed = parse(tmp_path / "a.c", ["-x", "c", "-std=gnu17"], tmp_path, True)
    doubtful = {site.function: parsed.is_doubtful(site) for site in parsed.sites}
    assert doubtful == {"whole": False, "broken": True, "later": False}


def test_libclang_is_asked_for_the_storage_of_declarations_alone(read, monkeypatch):
    """It can crash on anything else, such as the overloads of a name that a template has not resolved."""
    asked, real = [], clang.Cursor_hasVarDeclGlobalStorage
    monkeypatch.setattr(
        clang, "Cursor_hasVarDeclGlobalStorage", lambda cursor: asked.append(cursor.kind) or real(cursor)
    )
    read("float g(float); double g(double), s; template <class T> T f(T x) { return g(x) * g(x) + s; }", "main.cpp")
    assert asked and all(map(kinds.is_declaration, asked))


def test_an_error_in_the_systems_part_of_a_preprocessed_source_is_not_the_users(read):
    system = '# 1 "a.c"\n# 1 "/usr/include/x.h" 1 3\nint x = unknown;\n# 2 "a.c" 2\n'
    parsed = read(system + "float f(float y) { return y * y; }\n")
    assert [site.operation for site in parsed.sites] == ["mul"]
