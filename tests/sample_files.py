"""Small input files, written without the libraries that read them."""

import numpy as np
import pandas as pd


def write_fcs(path, values, names, markers=None, *, bits=None, version="3.1", **keywords):
    """Write floats, or integers of so many `bits`. `keywords` add to the header or override it."""
    values = np.asarray(values)
    if bits is None:
        data = values.astype("<f4").tobytes()
    else:
        data = b"".join(int(v).to_bytes(bits // 8, "little") for v in values.ravel())
    text = {"BYTEORD": "1,2,3,4", "DATATYPE": "I" if bits else "F", "MODE": "L", "NEXTDATA": 0}
    text |= {"PAR": len(names), "TOT": len(values), "BEGINDATA": 4096, "ENDDATA": 4095 + len(data)}
    for j, name in enumerate(names, 1):
        text |= {f"P{j}N": name, f"P{j}B": bits or 32, f"P{j}R": 1024, f"P{j}E": "0,0"}
        if markers and markers[j - 1]:
            text[f"P{j}S"] = markers[j - 1]
    segment = "|" + "".join(f"${key}|{value}|" for key, value in (text | keywords).items())
    offsets = (58, 57 + len(segment), 4096, 4095 + len(data), 0, 0)
    header = f"FCS{version}    " + "".join(f"{offset:8}" for offset in offsets)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes((header + segment).encode().ljust(4096) + data)
    return path


def patients(n=12, cells=60, *, shift=(0, 4, 0), seed=0):
    """One cell a row, in three channels; the last two patients are ill, and moved by `shift`."""
    rng = np.random.default_rng(seed)
    ill = np.repeat(np.arange(n) >= n - 2, cells)
    values = rng.normal(size=(n * cells, 3)) + np.outer(ill, shift)
    table = pd.DataFrame(values.round(4), columns=["CD3", "CD4", "CD8"])
    table.insert(0, "patient", np.repeat([f"p{i}" for i in range(n)], cells))
    return table.assign(label=np.where(ill, "ill", "healthy"))
