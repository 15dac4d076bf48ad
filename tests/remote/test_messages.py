import subprocess

from google.protobuf import descriptor_pb2
from remote import servers

from pybuild.remote.messages import SCHEMA, reapi

DUMP = """
import sys
from google.protobuf import descriptor_pb2, wrappers_pb2
from buildgrid._protos.build.bazel.remote.execution.v2 import remote_execution_pb2
from buildgrid._protos.google.bytestream import bytestream_pb2
from buildgrid._protos.google.rpc import error_details_pb2
files = descriptor_pb2.FileDescriptorSet()
for module in remote_execution_pb2, bytestream_pb2, error_details_pb2, wrappers_pb2:
    for file in module.DESCRIPTOR, *module.DESCRIPTOR.dependencies:
        file.CopyToProto(files.file.add())
sys.stdout.buffer.write(files.SerializeToString())
"""
NESTED = {
    "EnvironmentVariable": "Command.EnvironmentVariable",
    "Property": "Platform.Property",
    "BlobToUpdate": "BatchUpdateBlobsRequest.Request",
    "UpdatedBlob": "BatchUpdateBlobsResponse.Response",
    "ReadBlob": "BatchReadBlobsResponse.Response",
}


def test_every_field_is_as_in_buildgrids_copy_of_the_protocol():
    dump = subprocess.check_output([servers.install() / "bin/python", "-c", DUMP])
    theirs = {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(dump).file:
        for message in file.message_type:
            theirs[message.name] = message
            theirs |= {f"{message.name}.{nested.name}": nested for nested in message.nested_type}

    for name in SCHEMA:
        ours = descriptor_pb2.DescriptorProto()
        getattr(reapi, name).DESCRIPTOR.CopyToProto(ours)
        for field in ours.field:
            (their,) = (each for each in theirs[NESTED.get(name, name)].field if each.name == field.name)
            assert (field.number, field.label) == (their.number, their.label), (name, field.name)
            if field.type_name:
                kind = field.type_name[1:]
                assert their.type_name.endswith("." + NESTED.get(kind, kind)), (name, field.name)
            else:
                on_the_wire = {field.TYPE_ENUM: field.TYPE_INT32, field.TYPE_MESSAGE: field.TYPE_BYTES}
                assert field.type == on_the_wire.get(their.type, their.type), (name, field.name)
