from ciel.source.parse import parse


def test_the_sites_of_a_function_that_did_not_parse_are_doubtful(tmp_path):
    (tmp_path / "a.c").write_text("""
        float whole(float x) { return x * x; }
        float broken(float x) { constexpr float scale = 2; float y = x + 1; return y * scale; }
        float later(float x) { return x - 1; }""")
    parsed = parse(tmp_path / "a.c", ["-x", "c", "-std=gnu17"], tmp_path, True)
    doubtful = {site.function: parsed.is_doubtful(site) for site in parsed.sites}
    assert doubtful == {"whole": False, "broken": True, "later": False}
