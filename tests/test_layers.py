import pytest

from tools.check_layers import find_faults


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("ops/pool/a.cpp", '#include "engines/reduce/b.h"', None),
        ("ops/pool/a.cpp", '#include "generated/pool.h"', None),
        ("ops/pool/a.cpp", '#include "generated/norm.h"', "does not lie below"),
        ("ops/pool/a.cpp", 'Launch("ops/norm/b.comp", dtype)', "does not lie below"),
        ("ops/pool/a.cpp", 'Launch("ops/pool/misspelt.comp", dtype)', "there is no"),
        ("glsl/a.glsl", '#include "engines/reduce/b.h"', "does not lie below"),
        ("engines/elementwise/a.h", '#include "engines/reduce/b.h"', "does not lie below"),
        ("engines/new/a.h", "", "no place"),
        ("gpu/a.h", "#include <c10/util/Exception.h>", "uses PyTorch"),
        ("gpu/a.cpp", "#include <dlfcn.h>", "uses POSIX"),
        ("ops/pool/a.cpp", "if (capabilities.software) {}", "tuning table"),
        ("ops/pool/a.cpp", "TORCH_LIBRARY_IMPL(aten, CPU, m) {}", "by hand"),
    ],
)
def test_includes_point_down(tmp_path, file, text, complaint):
    for name, content in {"engines/reduce/b.h": "", file: text}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    faults = list(find_faults(tmp_path))
    assert [complaint in fault for fault in faults] == [True] if complaint else not faults
