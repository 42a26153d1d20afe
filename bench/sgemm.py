"""Prints the best rate of the system's OpenBLAS on a large single-precision product."""

import ctypes
import time
from array import array

SIDE = 4096
COLUMN_MAJOR, AS_IT_IS = 102, 111


def main() -> None:
    sgemm = ctypes.CDLL("libopenblas.so.0").cblas_sgemm
    matrices = [array("f", [1]) * SIDE**2 for _ in range(3)]
    a, b, c = (ctypes.c_void_p(matrix.buffer_info()[0]) for matrix in matrices)
    shape = [COLUMN_MAJOR, AS_IT_IS, AS_IT_IS, SIDE, SIDE, SIDE]
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        sgemm(*shape, ctypes.c_float(1), a, SIDE, b, SIDE, ctypes.c_float(0), c, SIDE)
        seconds.append(time.perf_counter() - start)
    print(2 * SIDE**3 / min(seconds))


if __name__ == "__main__":
    main()
