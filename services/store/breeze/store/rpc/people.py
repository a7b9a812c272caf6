"""The services of people, as one."""

from breeze.common.server import Server
from breeze.store.people import People
from breeze.store.rpc.access import AccessService
from breeze.store.rpc.accounts import AccountService
from breeze.store.rpc.admin import AdminService
from breeze.store.rpc.users import UserService
from breeze.v1 import people_pb2_grpc, store_pb2_grpc

PEOPLE_SERVICES = (
    "breeze.v1.UserService",
    "breeze.v1.AccountService",
    "breeze.v1.AdminService",
    "breeze.v1.AccessService",
)


def add_people_services(server: Server, people: People) -> None:
    store_pb2_grpc.add_UserServiceServicer_to_server(UserService(people), server.grpc)
    people_pb2_grpc.add_AccountServiceServicer_to_server(AccountService(people), server.grpc)
    people_pb2_grpc.add_AdminServiceServicer_to_server(AdminService(people), server.grpc)
    people_pb2_grpc.add_AccessServiceServicer_to_server(AccessService(people), server.grpc)
