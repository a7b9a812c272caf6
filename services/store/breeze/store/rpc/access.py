"""`breeze.v1.AccessService`."""

from breeze.common.server import Context
from breeze.store.people import People
from breeze.v1 import people_pb2 as pb
from breeze.v1.people_pb2_grpc import AccessServiceServicer


class AccessService(AccessServiceServicer):
    def __init__(self, people: People) -> None:
        self._people = people

    async def ResolveKeys(
        self, request: pb.ResolveKeysRequest, context: Context
    ) -> pb.ResolveKeysResponse:
        with self._people.available():
            return pb.ResolveKeysResponse(owners=await self._people.keys.resolve(request.keys))

    async def GetStandings(
        self, request: pb.GetStandingsRequest, context: Context
    ) -> pb.GetStandingsResponse:
        fallback = request.tokens_per_day if request.HasField("tokens_per_day") else None
        with self._people.available():
            standings = await self._people.standings.of(request.user_ids, fallback)
        return pb.GetStandingsResponse(standings=standings)

    async def RecordUsage(
        self, request: pb.RecordUsageRequest, context: Context
    ) -> pb.RecordUsageResponse:
        with self._people.available():
            await self._people.counts.add(request)
        return pb.RecordUsageResponse()
