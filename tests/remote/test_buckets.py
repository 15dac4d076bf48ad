"""Object stores as HTTP caches: a real S3 server, and the habits of others."""

import json
import os
import uuid

import minio
import pytest
from remote import servers
from remote.faults import HttpServer

SIZES = [10, 100_000, 3 << 20]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with servers.Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(s3):
    """Makes a bucket in which those who send the header `Referer: password` may do these things."""
    administrator = minio.Minio(
        endpoint=f"127.0.0.1:{s3.port}",
        access_key=s3.LOGIN[0],
        secret_key=s3.LOGIN[1],
        secure=False,
        region="us-east-1",
    )

    def make(*actions):
        name = uuid.uuid4().hex
        statement = {
            "Effect": "Allow",
            "Principal": {"AWS": ["*"]},
            "Action": list(actions),
            "Resource": [f"arn:aws:s3:::{name}/*"],
            "Condition": {"StringEquals": {"aws:Referer": ["password"]}},
        }
        administrator.make_bucket(bucket_name=name)
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        administrator.set_bucket_policy(bucket_name=name, policy=policy)
        return {"remote_cache": f"{s3.url}/{name}/cache", "remote_header": ("Referer=password",)}

    return make


def assert_it_is_a_cache(machine, spawn, flags):
    for size in SIZES:
        first, second, data = machine(**flags), machine(**flags), os.urandom(size)
        assert first.lookup(spawn(str(size))) is None
        result = first.share(spawn(str(size)), data)
        assert second.lookup(spawn(str(size))) == result
        assert second.remote.download(result.outputs) == []
        assert (second.root / "out").read_bytes() == data
        second.share(spawn(f"the same {size}"), data)
        assert first.warnings + second.warnings == []


def test_a_bucket_that_may_not_be_listed_is_a_cache(bucket, machine, spawn):
    assert_it_is_a_cache(machine, spawn, bucket("s3:GetObject", "s3:PutObject"))


def test_a_read_only_bucket_says_so(bucket, machine, spawn):
    client = machine(**bucket("s3:GetObject"))
    client.share(spawn(), b"data")
    (warning,) = client.warnings
    assert "takes no more uploads" in warning and "AccessDenied" in warning


def test_a_wrong_password_is_not_taken_for_misses_in_silence(bucket, machine, spawn):
    client = machine(**bucket("s3:GetObject") | {"remote_header": ("Referer=wrong",)})
    assert client.lookup(spawn()) is None
    client.remote.close()
    (warning,) = client.warnings
    assert "403 Forbidden to every request" in warning


def test_403_for_a_missing_key_is_a_miss(machine, spawn):
    def as_amazon(request):
        return request.method != "PUT" and request.path not in server.store and (403, {}, b"")

    with HttpServer(as_amazon) as server:
        assert_it_is_a_cache(machine, spawn, {"remote_cache": server.url})


@pytest.mark.parametrize("status", [403, 405, 501])
def test_a_server_may_refuse_head(machine, spawn, status):
    with HttpServer(lambda request: request.method == "HEAD" and (status, {}, b"")) as server:
        assert_it_is_a_cache(machine, spawn, {"remote_cache": server.url})


def test_a_bucket_may_refuse_to_replace_a_key(machine, spawn):
    def create_only(request):
        return request.method == "PUT" and request.path in server.store and (403, {}, b"")

    with HttpServer(create_only) as server:
        assert_it_is_a_cache(machine, spawn, {"remote_cache": server.url})
