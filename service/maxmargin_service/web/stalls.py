"""Ends connections whose client has gone silent outside a body. `bodies` times the rest."""

import asyncio
import socket
from typing import Final

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

ARRIVED: Final = "maxmargin.arrived"  # in a scope whose body is all there, and so cannot stall


def drop_stalled_readers(listener: socket.socket, seconds: float) -> None:
    """The kernel then closes a connection that takes none of its answer for so long."""
    if (option := getattr(socket, "TCP_USER_TIMEOUT", None)) is not None:  # only Linux has it
        listener.setsockopt(socket.IPPROTO_TCP, option, int(1000 * seconds))


def protocol_with_head_timeout(seconds: float) -> type[asyncio.Protocol]:
    """Uvicorn times only the silence that directly follows an answer."""

    class Protocol(HttpToolsProtocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._await_more()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)  # which cancels the timer
            if self.cycle is None or self.cycle.response_complete:
                self._await_more()

        def on_message_complete(self) -> None:
            super().on_message_complete()
            self.scope[ARRIVED] = True  # type: ignore[typeddict-unknown-key]

        def _await_more(self) -> None:
            handler = self.timeout_keep_alive_handler
            self.timeout_keep_alive_task = self.loop.call_later(seconds, handler)

    return Protocol
