"""One connection. It is uvicorn's HTTP/1.1 protocol, with what that lacks.

It keeps the body of a request that offers an upgrade, bounds heads and pipelines, sends a reply in one write, refuses
with a problem document, and reports to `Connections`, which keeps the deadlines.
"""

import asyncio
from collections.abc import Callable, Sized
from contextlib import suppress
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from app.api.http.bodies import MAX_BODY_BYTES
from app.api.http.connections import PROGRESS_BYTES, Connections, Waiting
from app.api.http.problems import ShuttingDownError, problem_for
from app.errors import MalformedError, RatherError

# The parser refuses a URL over 64 KiB, but only once it has all of it, and has no limit on headers.
MAX_HEAD_BYTES = 256 * 1024
# The parser cannot stop between two requests, so it gets small slices, and none while a request waits its turn.
_SLICE_BYTES = 4096
# Roughly the memory of Python's objects for one header, and for one request that waits its turn.
_HEADER_OVERHEAD, _REQUEST_OVERHEAD = 128, 2048
_MAX_DISCARDED_BYTES = 4 * MAX_BODY_BYTES
_NOTHING = memoryview(b"")
_NOT_HTTP = (
    "The request is not valid HTTP/1.1, or its URL is over 64 KiB, or its headers are over 256 KiB."
    " Percent-encode ids in a URL, and send long lists of them to POST /recommendations."
)


class BoundedProtocol(HttpToolsProtocol):
    stalled_seconds = 0
    # The request being answered. uvicorn's `cycle` is the latest to arrive, which differs in a pipeline.
    _running: RequestResponseCycle | None = None
    # Of the request that is arriving, and None between requests.
    _received_bytes: int | None = None
    _in_head = False
    _unparsed = _NOTHING
    _held_bytes = _unsent_bytes = _discarded_bytes = 0
    _takes_requests = True

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _PipelineFlow(transport, self.pipeline)
        self._connections: Connections = self.app_state["connections"]
        self._connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_taking_requests()
        self._abandon_request()
        self._connections.remove(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._takes_requests:
            self._unparsed = memoryview(bytes(self._unparsed) + data if self._unparsed else data)
            self._parse()
        else:
            self._discarded_bytes += len(data)
            if self._discarded_bytes > _MAX_DISCARDED_BYTES:
                self.drop()

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client may close its sending side, and still wait for the reply."""
        if not self._owes_reply():
            return False
        self._stop_taking_requests()
        return True

    def shutdown(self) -> None:
        if self._in_head and not self._running:
            self.refuse(ShuttingDownError())
        elif self._running:
            self._running.keep_alive = False
            self._linger_after(self._running)
        else:
            self.transport.close()

    def on_message_begin(self) -> None:
        self._received_bytes, self._in_head, self.stalled_seconds = 0, True, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_headers_complete()
        self._in_head = False
        # uvicorn writes nothing after the head of a reply to HEAD, and "100 Continue" must go at once.
        joins = not self.expect_100_continue and self.scope["method"] != "HEAD"
        self.cycle.transport = cast(asyncio.Transport, _ReplyTransport(self.transport, joins))
        if self.expect_100_continue or not self.cycle.keep_alive:
            self._linger_after(self.cycle)
        self._running = self._running or self.cycle

    def on_message_complete(self) -> None:
        if not self._in_head:
            self._received_bytes = None
            super().on_message_complete()

    def on_response_complete(self) -> None:
        """In place of uvicorn's, which sets a timer for each request and reads on however long the pipeline is."""
        self._running, self.stalled_seconds = None, 0
        if self.transport.is_closing():
            return
        if self.pipeline:
            self._running, app = self.pipeline.pop()
            self._start_asgi_task(self._running, app)
        elif self._received_bytes is None:  # An idle connection keeps nothing of its last request.
            self.cycle = self.scope = self.headers = self.url = None  # type: ignore[assignment]
        elif not self._in_head:
            self.cycle.body.clear()
        if self._held_bytes:
            self._parse()
        self.flow.resume_reading()

    def poll(self) -> Waiting:
        """What the connection waits for. It also notices whether the client has read anything since the last poll."""
        unsent = self.transport.get_write_buffer_size()
        if unsent != self._unsent_bytes:
            self._unsent_bytes, self.stalled_seconds = unsent, 0
        if unsent:
            return Waiting.CLIENT_TO_READ
        if self._owes_reply() or (self._running and (self._running.waiting_for_100_continue or self.flow.read_paused)):
            return Waiting.OUR_REPLY
        if not self._takes_requests:
            return Waiting.CLIENT_TO_CLOSE
        return Waiting.NEXT_REQUEST if self._received_bytes is None else Waiting.REST_OF_REQUEST

    def refuse(self, error: RatherError) -> None:
        """Give up on the request that is arriving, and end the connection. A whole request before it gets its reply."""
        is_answered = not self._in_head and self.cycle is not None and self.cycle.response_started
        self._stop_taking_requests()
        if self._running and self._owes_reply():
            self._linger_after(self._running)
            return
        if self._running:
            self._running.scope["refusal"] = error  # type: ignore[typeddict-unknown-key]
            self._abandon_request()
        if not (is_answered or self.transport.is_closing()):
            reply = problem_for(error)
            headers = [*self.server_state.default_headers, *reply.raw_headers, (b"connection", b"close")]
            self.transport.write(STATUS_LINE[reply.status_code] + _header_block(headers) + reply.body)
        self._close()

    def drop(self) -> None:
        self._stop_taking_requests()
        self._abandon_request()
        self.transport.abort()

    def _parse(self) -> None:
        while self._unparsed and not self.pipeline:
            piece, self._unparsed = self._unparsed[:_SLICE_BYTES], self._unparsed[_SLICE_BYTES:] or _NOTHING
            try:
                self.parser.feed_data(piece)
            except HttpParserUpgrade as upgrade:
                self._decline_upgrade(piece[upgrade.args[0] :])
            except HttpParserError:
                self.refuse(MalformedError(_NOT_HTTP))
            else:
                if self._received_bytes is not None:
                    self._count_received(self._received_bytes, len(piece))
        if self._received_bytes is not None or self.pipeline or self._held_bytes:
            self._hold(self._unfinished_bytes())

    def _decline_upgrade(self, rest: memoryview) -> None:
        """The parser skips the body of a request that offers HTTP/2, so it is parsed again without the offer."""
        headers = [header for header in self.headers if header[0] != b"upgrade"]
        if len(headers) == len(self.headers):  # CONNECT, which the parser takes for an upgrade too.
            self.refuse(MalformedError(_NOT_HTTP))
            return
        line = b"%b %b HTTP/%b\r\n" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        self._unparsed = memoryview(b"".join([line, _header_block(headers), rest, self._unparsed]))
        self.parser = HttpRequestParser(self)

    def _count_received(self, before: int, more: int) -> None:
        self._received_bytes = before + more
        if self._received_bytes // PROGRESS_BYTES > before // PROGRESS_BYTES:
            self.stalled_seconds = 0
        if self._in_head and self._received_bytes + len(self.headers) * _HEADER_OVERHEAD > MAX_HEAD_BYTES:
            self.refuse(MalformedError(_NOT_HTTP))

    def _unfinished_bytes(self) -> int:
        # A view keeps all of its buffer alive, the parsed part too.
        size = memoryview(self._unparsed.obj).nbytes + len(self.pipeline) * _REQUEST_OVERHEAD
        if self._received_bytes is not None:
            size += len(self.headers) * _HEADER_OVERHEAD
            # The rest of a body is discarded once its request has been answered.
            size += self._received_bytes if self._in_head or self._running else 0
        return size

    def _hold(self, size: int) -> None:
        if size != self._held_bytes:
            self._held_bytes = size
            self._connections.hold(self, size)

    def _owes_reply(self) -> bool:
        return self._running is not None and not self._running.more_body

    def _stop_taking_requests(self) -> None:
        self._takes_requests, self._received_bytes, self._in_head = False, None, False
        self._unparsed, self.url, self.headers = _NOTHING, b"", []
        self.pipeline.clear()
        self._hold(0)
        if self._running:
            self._running.keep_alive = False

    def _abandon_request(self) -> None:
        if self._running:
            self._running.disconnected, self._running.waiting_for_100_continue = True, False
            self._running.body.clear()
            self._running.message_event.set()
            self._running = None

    def _linger_after(self, cycle: RequestResponseCycle) -> None:
        """A reply that ends the connection then does so our way, in case the client is still sending."""
        cast(_ReplyTransport, cycle.transport).end = self._close

    def _close(self) -> None:
        """Closing with bytes unread resets the connection, and the client may never see the reply. So we read on."""
        may_send_more = self._received_bytes is not None or bool(self.pipeline) or not self._takes_requests
        self._stop_taking_requests()
        if may_send_more and not self.transport.is_closing():
            self.stalled_seconds = 0
            with suppress(OSError):
                self.transport.write_eof()
            self.flow.resume_reading()
        else:
            self.transport.close()


class _PipelineFlow(FlowControl):
    """Reads nothing more while a request waits its turn."""

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if self.read_paused and not self._pipeline:
            super().resume_reading()


class _ReplyTransport:
    """If it `joins`, a reply's head waits for the start of its body, which saves a system call and a packet."""

    def __init__(self, transport: asyncio.Transport, joins: bool) -> None:
        self._transport, self._head = transport, None if joins else b""
        self.is_closing = transport.is_closing
        self.end: Callable[[], None] = transport.close

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.writelines((self._head, data))
            self._head = b""

    def close(self) -> None:
        if self._head:
            self.write(b"")
        self.end()


def _header_block(headers: list[tuple[bytes, bytes]]) -> bytes:
    return b"".join(b"%b: %b\r\n" % header for header in headers) + b"\r\n"
