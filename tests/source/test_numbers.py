"""The numbers that stand for libclang's enumerations."""

from clang import cindex

from ciel.source import kinds, nodes, types


def test_cursor_kinds():
    ours = {name: value for name, value in vars(kinds).items() if isinstance(value, int)}
    assert ours == {name: cindex.CursorKind[name].value for name in ours}


def test_binary_operators():
    names = "Mul Div Add Sub Shr LT GT LE GE EQ NE LAnd LOr Assign MulAssign DivAssign AddAssign SubAssign Comma"
    symbols = "* / + - >> < > <= >= == != && || = *= /= += -= ,"
    pairs = zip(names.split(), symbols.split(), strict=True)
    assert {cindex.BinaryOperator[name].value: symbol for name, symbol in pairs} == nodes._BINARY


def test_types():
    sorts = {
        "BOOL": "BOOL",
        "FLOAT": "FLOAT",
        "DOUBLE": "DOUBLE",
        "LONG_DOUBLE": "LONGDOUBLE",
        "DEPENDENT": "DEPENDENT",
        "EXOTIC": "FLOAT128",
        "INT": "CHAR_U UCHAR USHORT UINT CHAR_S SCHAR SHORT INT ENUM",
        "LONG": "LONG LONGLONG",
        "UNSIGNED_LONG": "ULONG ULONGLONG",
        "HALF": "FLOAT16 BFLOAT16",
    }
    wanted = {cindex.TypeKind[name].value: types.Sort[sort] for sort, names in sorts.items() for name in names.split()}
    assert wanted == types._BUILT_IN
    assert (cindex.TypeKind.UNEXPOSED.value, cindex.TypeKind.AUTO.value) == (types._UNEXPOSED, types._AUTO)


def test_unary_operators(read):
    """`clang.cindex` has no enumeration of them, so they are checked by what they do."""
    parsed = read("void f(float a, float *p) { a++; a--; ++a; --a; p = &a; *p; +a; -a; !a; }")
    assert [site.operation for site in parsed.sites] == ["add", "sub", "add", "sub", "neg", "f_to_bool"]
