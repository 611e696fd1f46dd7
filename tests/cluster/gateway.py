"""A gRPC server with mutual TLS in front of Temporal, which passes on only calls with its key.

    python gateway.py UPSTREAM FOLDER KEY

It prints its port. FOLDER holds `ca.pem`, and `server.pem` with its private key.
"""

import asyncio
import sys
from pathlib import Path

import grpc


class Gateway(grpc.GenericRpcHandler):
    def __init__(self, upstream, key):
        self._channel, self._key = grpc.aio.insecure_channel(upstream), key

    def service(self, details):
        async def relay(request, context):
            metadata = dict(details.invocation_metadata)
            if metadata.pop("authorization", None) != f"Bearer {self._key}":
                await context.abort(grpc.StatusCode.UNAUTHENTICATED, "who are you?")
            call = self._channel.unary_unary(details.method)
            try:
                return await call(
                    request, timeout=context.time_remaining(), metadata=[*metadata.items()]
                )
            except grpc.aio.AioRpcError as error:
                await context.abort(error.code(), error.details(), tuple(error.trailing_metadata()))

        return grpc.unary_unary_rpc_method_handler(relay)


async def main(upstream, folder, key):
    own, authority = ((Path(folder) / name).read_bytes() for name in ("server.pem", "ca.pem"))
    server = grpc.aio.server(handlers=[Gateway(upstream, key)])
    credentials = grpc.ssl_server_credentials([(own, own)], authority, require_client_auth=True)
    port = server.add_secure_port("127.0.0.1:0", credentials)
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
