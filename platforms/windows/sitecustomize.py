"""Makes up for what Wine lacks. Every Python process in the stand-in imports this first."""

import logging

from trio._core import _io_windows

# Wine 10 has no SIO_BSP_HANDLE_SELECT, so trio is always given the base handle.
_underlying_socket = _io_windows._get_underlying_socket
_io_windows._get_underlying_socket = lambda sock, which=None: _underlying_socket(sock)

# Wine has no IDXGIFactoryMedia. Compute does not need it, but wgpu logs that to stderr.
logging.lastResort.addFilter(lambda record: "create_factory_media" not in record.getMessage())
