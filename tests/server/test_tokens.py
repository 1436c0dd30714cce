"""Which tokens are taken, and for whom. PyJWT makes them."""

import hmac
import json
import ssl
import time

import jwt
import pytest
import trustme
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from jwt.utils import base64url_encode
from serving import RESTRICTED, SECRET, problem, sign, until

PARTIES = ["--jwt-issuer", "idp", "--jwt-audience", "plait"]
CLAIMS = {"iss": "idp", "aud": "plait"}
NEW_KEY = {
    "RS256": lambda: rsa.generate_private_key(65537, 2048),
    "PS384": lambda: rsa.generate_private_key(65537, 2048),
    "ES256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "ES384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate,
}


def public_pem(key):
    return key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)


def published(key, algorithm, kid, **more):
    fields = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
    return fields | {"kid": kid, "alg": algorithm} | more


def accepts(server, token):
    status = server.get("/v1/caller", token).status_code
    assert status in (200, 401)
    return status == 200


def test_bad_tokens_are_refused(folder):
    server = folder.index(RESTRICTED).serve(*PARTIES, secret=SECRET)
    good = sign(**CLAIMS)
    header, body, signature = good.split(".")
    in_hr = sign(groups=["hr"], **CLAIMS).split(".")[1]
    bad = {
        "missing": (None, "no token"),
        "expired": (sign(exp=time.time() - 2, **CLAIMS), "expired"),
        "without expiry": (sign(exp=None, **CLAIMS), "`exp`"),
        "expiry in words": (sign(exp="never", **CLAIMS), "token"),
        "early": (sign(nbf=time.time() + 600, **CLAIMS), "not valid yet"),
        "unsigned": (sign(None, "none", **CLAIMS), "signed"),
        "signature cut off": (f"{header}.{body}.", "signed"),
        "wrong algorithm": (sign(NEW_KEY["ES256"](), "ES256", **CLAIMS), "algorithm"),
        "wrong secret": (sign(SECRET[::-1], **CLAIMS), "key"),
        "tampered": (f"{header}.{in_hr}.{signature}", "signed"),
        "wrong audience": (sign(iss="idp", aud="billing"), "audience"),
        "no audience": (sign(iss="idp"), "`aud`"),
        "audience of another type": (sign(iss="idp", aud=7), "token"),
        "wrong issuer": (sign(iss="other", aud="plait"), "issuer"),
        "no issuer": (sign(aud="plait"), "`iss`"),
        "blank tenant": (sign(tenant=" ", **CLAIMS), "`tenant`"),
        "two tenants": (sign(tenant=["a", "b"], **CLAIMS), "`tenant`"),
        "blank user": (sign(sub="", **CLAIMS), "`sub`"),
        "not a JWT": ("let-me-in", "JWT"),
    }
    operations = [
        (method, path)
        for path, methods in server.get("/openapi.json").json()["paths"].items()
        for method in methods
        if path.startswith("/v1/")
    ]
    assert len(operations) >= 9
    for case, (token, word) in bad.items():
        for method, path in operations:
            response = server.call(method, path, token, json={"query": "leave"})
            assert response.status_code == 401, (case, path)
            problem(response, 401, word)
            assert response.headers["www-authenticate"] == "Bearer"
    assert server.found("leave", good) == ["all"]
    assert accepts(server, sign(iss="idp", aud=["billing", "plait"], nbf=time.time() + 20))
    assert accepts(server, sign(algorithm="HS512", **CLAIMS))
    problem(server.get("/v1/caller", access_token=good), 401)


def test_a_token_stops_working_when_it_expires(keyed):
    token = sign(exp=time.time() + 3)
    assert accepts(keyed, token)
    until(lambda: not accepts(keyed, token))


def test_a_token_for_another_service_is_refused_by_default(keyed):
    problem(keyed.get("/v1/caller", sign(aud="billing")), 401, "audience")


@pytest.mark.parametrize("algorithm", NEW_KEY)
def test_a_public_key_verifies_only_what_its_private_key_signed(folder, algorithm):
    key, other = NEW_KEY[algorithm](), NEW_KEY[algorithm]()
    (folder.path / "key.pem").write_bytes(public_pem(key))
    server = folder.index(RESTRICTED).serve("--jwt-public-key", "key.pem")
    assert server.found("leave", sign(key, algorithm, sub="ana")) == ["all", "ana"]
    assert not accepts(server, sign(other, algorithm))
    assert not accepts(server, sign(other, algorithm, {"jwk": published(other, algorithm, "a")}))
    # The public key as a shared secret, which PyJWT declines to do.
    signed = sign().rsplit(".", 1)[0]
    forged = base64url_encode(hmac.digest(public_pem(key), signed.encode(), "sha256")).decode()
    assert not accepts(server, f"{signed}.{forged}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_is_read_as_windows_saves_it(folder, encoding):
    key = NEW_KEY["ES256"]()
    (folder.path / "key.pem").write_text(public_pem(key).decode(), encoding, newline="\r\n")
    assert accepts(folder.index(RESTRICTED).serve("--jwt-public-key=key.pem"), sign(key, "ES256"))


def test_a_new_published_key_is_fetched_once(folder, stand_in):
    old, new, for_encryption = NEW_KEY["RS256"](), NEW_KEY["ES256"](), NEW_KEY["ES256"]()
    secret = {"kty": "oct", "kid": "shared", "k": base64url_encode(SECRET.encode()).decode()}
    keys = [published(old, "RS256", "old"), secret, {"kty": "unheard-of"}]
    keys.append(published(for_encryption, "ES256", "enc", use="enc"))
    keys.append(published(for_encryption, "ES256", "enc", key_ops=["deriveKey"]))
    provider = stand_in(lambda _: [200, {"keys": keys}])
    server = folder.index(RESTRICTED).serve("--jwks-url", provider.url, *PARTIES)
    assert accepts(server, sign(old, "RS256", {"kid": "old"}, **CLAIMS))
    assert len(provider.requests) == 1

    keys.append(published(new, "ES256", "new"))
    assert accepts(server, sign(new, "ES256", {"kid": "new"}, **CLAIMS))
    assert not accepts(server, sign(old, "PS256", {"kid": "old"}, **CLAIMS))
    assert not accepts(server, sign(headers={"kid": "shared"}, **CLAIMS))
    assert not accepts(server, sign(for_encryption, "ES256", {"kid": "enc"}, **CLAIMS))
    for kid in range(20):
        assert not accepts(server, sign(new, "ES256", {"kid": str(kid)}, **CLAIMS))
    assert len(provider.requests) <= 3


def test_a_withdrawn_key_stops_working_and_an_outage_changes_nothing(folder, stand_in):
    keys = {kid: NEW_KEY["EdDSA"]() for kid in ["old", "new"]}
    old, new = (sign(key, "EdDSA", {"kid": kid}, **CLAIMS) for kid, key in keys.items())
    provider = stand_in(
        lambda _: [200, {"keys": [published(key, "EdDSA", kid) for kid, key in keys.items()]}]
    )
    server = folder.index(RESTRICTED).serve(
        "--jwks-url", provider.url, "--jwks-refresh=1", *PARTIES
    )
    assert accepts(server, old)
    del keys["old"]
    until(lambda: not accepts(server, old))
    provider.reply = lambda _: [500]
    until(lambda: "the old keys stay" in server.errors.read_text())
    assert accepts(server, new)


def test_keys_come_over_https_from_a_trusted_provider_alone(folder, stand_in):
    key, authority = NEW_KEY["ES256"](), trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    provider = stand_in(lambda _: [200, {"keys": [published(key, "ES256", "a")]}], context)
    assert "certificate" in folder.index(RESTRICTED).refusal("--jwks-url", provider.url, *PARTIES)
    authority.cert_pem.write_to_path(folder.path / "ca.pem")
    folder.environment["SSL_CERT_FILE"] = "ca.pem"
    misnamed = provider.url.replace("127.0.0.1", "localhost")
    assert "certificate" in folder.refusal("--jwks-url", misnamed, *PARTIES)
    assert accepts(folder.serve("--jwks-url", provider.url, *PARTIES), sign(key, "ES256", **CLAIMS))


def test_keys_on_this_machine_pass_through_no_proxy(folder, stand_in):
    key, proxy = NEW_KEY["ES256"](), stand_in(lambda _: [502])
    provider = stand_in(lambda _: [200, {"keys": [published(key, "ES256", "a")]}])
    folder.index(RESTRICTED).environment |= {"ALL_PROXY": proxy.url, "NO_PROXY": "", "no_proxy": ""}
    assert accepts(folder.serve("--jwks-url", provider.url, *PARTIES), sign(key, "ES256", **CLAIMS))


def test_claims_can_have_other_names(folder):
    names = {"user": "email", "groups": "realm.roles", "tenant": "app.example/org", "scope": "scp"}
    flags = [f"--jwt-{what}-claim={name}" for what, name in names.items()]
    server = folder.index(RESTRICTED).serve(*flags, secret=SECRET)
    claims = {
        "email": "a@b",
        "realm": {"roles": ["hr"]},
        "app.example/org": 7,
        "scp": "plait:write",
    }
    expected = {"as": ["user:a@b", "group:hr"], "tenant": "7", "may_write": True}
    assert server.get("/v1/caller", sign(groups=["x"], tenant="y", **claims)).json() == expected
    who = ["--as=user:a@b", "--as=group:hr", "--tenant=7", "--write"]
    made = folder.run("token", *who, *flags, secret=SECRET).strip()
    assert server.get("/v1/caller", made).json() == expected


def test_the_command_makes_a_standard_token(folder):
    flags = ["--as=user:ana", "--as=group:hr", "--expires-in=600", "--json", *PARTIES]
    token = json.loads(folder.run("token", *flags, secret=SECRET))["token"]
    key = jwt.Key.load(SECRET, "HS256")
    claims = jwt.decode(token, key, ["HS256"], audience="plait", issuer="idp")
    assert 500 < claims.pop("exp") - time.time() <= 600
    assert claims == {"sub": "ana", "groups": ["hr"]} | CLAIMS
    assert "PLAIT_JWT_SECRET" in folder.run("token", status=2)
    for principals in [["--as=hr"], ["--as=user:a", "--as=user:b"]]:
        assert "one user:NAME" in folder.run("token", *principals, secret=SECRET, status=2)


def test_an_unsafe_key_stops_the_start(folder, stand_in):
    folder.index(RESTRICTED)
    key = NEW_KEY["ES256"]()
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (folder.path / "private.pem").write_bytes(private)
    for secret in ["", "hunter2"]:
        assert "32 bytes" in folder.refusal(secret=secret)
    assert "--jwt-public-key" in folder.refusal(secret=public_pem(key).decode())
    assert "-pubout" in folder.refusal("--jwt-public-key=private.pem")
    assert "absent.pem" in folder.refusal("--jwt-public-key=absent.pem")
    assert "more than one" in folder.refusal("--jwt-public-key=private.pem", secret=SECRET)
    assert "without a key" in folder.refusal(*PARTIES)

    provider = stand_in(lambda _: [200, {"keys": [published(key, "ES256", "a")]}])
    # The same stand-in, by an address that is not loopback's.
    plain = f"http://0.0.0.0:{provider.server_port}"
    assert "https" in folder.refusal("--jwks-url", plain, *PARTIES)
    assert provider.requests == []
    assert "--jwt-audience" in folder.refusal("--jwks-url", provider.url)
    for reply, word in [([404], "404"), ([200, "<html>"], "Key Set"), ([200, {"keys": []}], "no")]:
        provider.reply = lambda _, reply=reply: reply
        assert word in folder.refusal("--jwks-url", provider.url, *PARTIES)
