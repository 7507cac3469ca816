"""The processor's instruction for the place of an integer's lowest set bit, for compiled code."""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

lowest_bit: Any = trailing_zeros  # its declared signature has an argument that numba supplies
