"""A client made from the .proto files alone. docs/api.md says how to run it."""

import os
import sys
import uuid

import grpc
from lumbridge.v1 import runtime_pb2, sessions_pb2, sessions_pb2_grpc


def request_id() -> str:
    return str(uuid.uuid4())


def main(socket: str, token: str) -> None:
    # The default authority is the socket's path, which HTTP/2 does not allow.
    options = [("grpc.default_authority", "localhost")]
    sessions = sessions_pb2_grpc.SessionsStub(grpc.insecure_channel(f"unix:{socket}", options))
    auth = [("authorization", f"Bearer {token}")]

    command = ["sh", "-c", 'read -r line; echo "got $line"']
    create = sessions_pb2.CreateSessionRequest(request_id=request_id(), command=command)
    session = sessions.Create(create, metadata=auth).session_id
    # A repeat starts nothing, so a call whose answer was lost is simply made again.
    assert sessions.Create(create, metadata=auth).session_id == session

    parts = [sessions_pb2.InputPart(raw=b"hello"), sessions_pb2.InputPart(key="enter")]
    send = sessions_pb2.SendRequest(request_id=request_id(), session=session, parts=parts)
    sessions.Send(send, metadata=auth)
    sessions.Wait(sessions_pb2.WaitRequest(session=session), metadata=auth)
    read = sessions_pb2.ReadHistoryRequest(session=session)
    for piece in sessions.ReadHistory(read, metadata=auth):
        print(piece.text, end="")

    try:
        sessions.Get(sessions_pb2.GetSessionRequest(session="no such"), metadata=auth)
    except grpc.RpcError as error:
        trailer = dict(error.trailing_metadata())["lumbridge-error-bin"]
        print(f"refused: {error.details()}; {runtime_pb2.ErrorDetail.FromString(trailer).hint}")


if __name__ == "__main__":
    main(sys.argv[1], os.environ["LUMBRIDGE_TOKEN"])
