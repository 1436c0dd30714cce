import pytest
from serving import OPEN, RESTRICTED, SECRET, Folder, StandIn


@pytest.fixture(scope="session")
def cache(plait, tmp_path_factory):
    return tmp_path_factory.mktemp("server-cache")


@pytest.fixture
def folder(tmp_path, cache):
    folder = Folder(tmp_path, cache)
    yield folder
    for server in folder.servers:
        server.process.kill()
        server.process.communicate()
        assert "panicked" not in server.errors.read_text()


@pytest.fixture
def keyless(folder):
    return folder.index(OPEN).serve()


@pytest.fixture
def keyed(folder):
    return folder.index(RESTRICTED).serve(secret=SECRET)


@pytest.fixture
def stand_in():
    started = []

    def start(reply, tls=None):
        started.append(StandIn(reply, tls))
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()
