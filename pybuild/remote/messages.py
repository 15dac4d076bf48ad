"""The messages of the Remote Execution API that pybuild uses, with only the fields that it uses.

Names and numbers are the protocol's (github.com/bazelbuild/remote-apis). They live in a private pool,
so they need no generated code and cannot clash with another copy in the same process.
"""

from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# The classes are made at run time, so their fields are unknown to a type checker.
Message = Any

# Each field is "[repeated] type name number". An enum is an int32 on the wire; a message is `bytes`
# where its exact encoding matters.
SCHEMA = {
    "Any": ["string type_url 1", "bytes value 2"],
    "StringValue": ["string value 1"],
    "Duration": ["int64 seconds 1", "int32 nanos 2"],
    "Timestamp": ["int64 seconds 1", "int32 nanos 2"],
    "Status": ["int32 code 1", "string message 2", "repeated Any details 3"],
    "RetryInfo": ["Duration retry_delay 1"],
    "Digest": ["string hash 1", "int64 size_bytes 2"],
    # What to run.
    "FileNode": ["string name 1", "Digest digest 2", "bool is_executable 4"],
    "DirectoryNode": ["string name 1", "Digest digest 2"],
    "SymlinkNode": ["string name 1", "string target 2"],
    "Directory": [
        "repeated FileNode files 1",
        "repeated DirectoryNode directories 2",
        "repeated SymlinkNode symlinks 3",
    ],
    "EnvironmentVariable": ["string name 1", "string value 2"],
    "Property": ["string name 1", "string value 2"],
    "Platform": ["repeated Property properties 1"],
    "Command": [
        "repeated string arguments 1",
        "repeated EnvironmentVariable environment_variables 2",
        "repeated string output_files 3",
        "repeated string output_directories 4",
        "Platform platform 5",
        "string working_directory 6",
        "repeated string output_paths 7",
    ],
    "Action": [
        "Digest command_digest 1",
        "Digest input_root_digest 2",
        "Duration timeout 6",
        "bool do_not_cache 7",
        "bytes salt 9",
        "Platform platform 10",
    ],
    # What came of it.
    "Tree": ["bytes root 1", "repeated bytes children 2"],
    "OutputFile": ["string path 1", "Digest digest 2", "bool is_executable 4"],
    "OutputDirectory": ["string path 1", "Digest tree_digest 3"],
    "OutputSymlink": ["string path 1", "string target 2"],
    "ExecutedActionMetadata": [
        "Timestamp execution_start_timestamp 7",
        "Timestamp execution_completed_timestamp 8",
        "repeated Any auxiliary_metadata 11",
        "Duration virtual_execution_duration 12",
    ],
    "ActionResult": [
        "repeated OutputFile output_files 2",
        "repeated OutputDirectory output_directories 3",
        "int32 exit_code 4",
        "bytes stdout_raw 5",
        "Digest stdout_digest 6",
        "bytes stderr_raw 7",
        "Digest stderr_digest 8",
        "ExecutedActionMetadata execution_metadata 9",
        "repeated OutputSymlink output_file_symlinks 10",
        "repeated OutputSymlink output_directory_symlinks 11",
        "repeated OutputSymlink output_symlinks 12",
    ],
    # Capabilities.
    "ToolDetails": ["string tool_name 1"],
    "RequestMetadata": ["ToolDetails tool_details 1", "string tool_invocation_id 3"],
    "GetCapabilitiesRequest": ["string instance_name 1"],
    "SemVer": ["int32 major 1"],
    "CacheCapabilities": [
        "repeated int32 digest_functions 1",
        "int64 max_batch_total_size_bytes 4",
        "repeated int32 supported_compressors 6",
        "repeated int32 supported_batch_update_compressors 7",
    ],
    "ExecutionCapabilities": ["bool exec_enabled 2"],
    "ServerCapabilities": [
        "CacheCapabilities cache_capabilities 1",
        "ExecutionCapabilities execution_capabilities 2",
        "SemVer low_api_version 4",
    ],
    # The action cache.
    "GetActionResultRequest": ["string instance_name 1", "Digest action_digest 2", "bool inline_stdout 3"],
    "UpdateActionResultRequest": [
        "string instance_name 1",
        "Digest action_digest 2",
        "ActionResult action_result 3",
    ],
    # The content store.
    "FindMissingBlobsRequest": ["string instance_name 1", "repeated Digest blob_digests 2"],
    "FindMissingBlobsResponse": ["repeated Digest missing_blob_digests 2"],
    "BlobToUpdate": ["Digest digest 1", "bytes data 2", "int32 compressor 3"],
    "BatchUpdateBlobsRequest": ["string instance_name 1", "repeated BlobToUpdate requests 2"],
    "UpdatedBlob": ["Digest digest 1", "Status status 2"],
    "BatchUpdateBlobsResponse": ["repeated UpdatedBlob responses 1"],
    "BatchReadBlobsRequest": [
        "string instance_name 1",
        "repeated Digest digests 2",
        "repeated int32 acceptable_compressors 3",
    ],
    "ReadBlob": ["Digest digest 1", "bytes data 2", "Status status 3", "int32 compressor 4"],
    "BatchReadBlobsResponse": ["repeated ReadBlob responses 1"],
    "ReadRequest": ["string resource_name 1", "int64 read_offset 2"],
    "ReadResponse": ["bytes data 10"],
    "WriteRequest": [
        "string resource_name 1",
        "int64 write_offset 2",
        "bool finish_write 3",
        "bytes data 10",
    ],
    "WriteResponse": ["int64 committed_size 1"],
    # Execution.
    "ExecuteRequest": ["string instance_name 1", "bool skip_cache_lookup 3", "Digest action_digest 6"],
    "WaitExecutionRequest": ["string name 1"],
    "CancelOperationRequest": ["string name 1"],
    "Operation": ["string name 1", "bool done 3", "Status error 4", "Any response 5"],
    "ExecuteResponse": ["ActionResult result 1", "Status status 3", "string message 5"],
}


def _field(text: str, schema: dict[str, list[str]]) -> descriptor_pb2.FieldDescriptorProto:
    *repeated, kind, name, number = text.split()
    field = descriptor_pb2.FieldDescriptorProto
    return field(
        name=name,
        number=int(number),
        label=field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL,
        type=field.TYPE_MESSAGE if kind in schema else field.Type.Value(f"TYPE_{kind.upper()}"),
        type_name=f".{kind}" if kind in schema else None,
    )


def message_classes(schema: dict[str, list[str]]) -> SimpleNamespace:
    file = descriptor_pb2.FileDescriptorProto(name="reapi.proto", syntax="proto3")
    for name, fields in schema.items():
        file.message_type.add(name=name, field=[_field(field, schema) for field in fields])
    return SimpleNamespace(**message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))


reapi = message_classes(SCHEMA)
