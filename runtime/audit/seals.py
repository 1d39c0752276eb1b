"""Seals: a job's head, signed with Ed25519, to be kept where the database's writers cannot reach."""

import json
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from unitledger.errors import InputError, LogError, UnitledgerError
from unitledger.events.store.bundle_format import Amount, Hex16, Hex32
from unitledger.events.store.job_log import JobLog
from unitledger.events.verify import Verification
from unitledger.runtime.audit.files import new_file
from unitledger.runtime.audit.verification import verify
from unitledger.runtime.notices import warn

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

    from unitledger.runtime.api import Job

KEY_VARIABLE, FOLDER_VARIABLE = "UNITLEDGER_SEAL_KEY", "UNITLEDGER_SEAL_DIR"
_LARGEST_FILE = 2**16  # keys and seals are a few hundred bytes


class Seal(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["unitledger-seal"]
    version: Literal[1]
    uid: Hex16
    position: Amount
    head: Hex32
    time_us: Amount  # by the signer's clock
    signature: Annotated[str, Meta(pattern=r"\A[0-9a-f]{128}\Z")]

    @property
    def message(self) -> bytes:
        return f"{self.format} {self.version} {self.uid} {self.position} {self.head} {self.time_us}".encode()


def make_key_pair(private: str | Path) -> Path:
    """Write a new private key as PEM, and its public key beside it. Returns the path of that one."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key, public, pem = Ed25519PrivateKey.generate(), Path(f"{private}.pub"), forms.Encoding.PEM
    with new_file(Path(private)) as secret, new_file(public) as shared:
        secret.write_bytes(key.private_bytes(pem, forms.PrivateFormat.PKCS8, forms.NoEncryption()))
        shared.write_bytes(key.public_key().public_bytes(pem, forms.PublicFormat.SubjectPublicKeyInfo))
        shared.chmod(0o644)
    return public


def seal_job(job: "Job", key: str | Path, out: str | Path) -> Seal:
    """Verify a job, and sign its head with a private key."""
    signer, result = _private_key(Path(key)), verify(job.log)
    if not result.ok:
        raise LogError(f"{job.name!r} is not sealed, as it fails at position {result.position}: {result.problem}")
    return _write(signer, job.log.uid, result.events, result.head, Path(out))


def verify_seals(job: "Job", seals: Sequence[str | Path], key: str | Path, head: str | None = None) -> Verification:
    """As `Job.verify`, and also that the history passes through each seal that this public key signed."""
    if not seals:
        raise InputError("name at least one seal")
    signer, found = _public_key(Path(key)), {path: _read_seal(Path(path)) for path in seals}
    result = verify(job.log, head)
    if not result.ok:
        return result
    for path, seal in sorted(found.items(), key=lambda pair: pair[1].position):
        if problem := _objection(job.log, seal, signer, result.events):
            return replace(
                result, ok=False, position=min(seal.position, result.events + 1), problem=f"{path} {problem}"
            )
    return replace(result, sealed=max(seal.position for seal in found.values()))


def _objection(log: JobLog, seal: Seal, signer: "Ed25519PublicKey", events: int) -> str:
    from cryptography.exceptions import InvalidSignature

    try:
        signer.verify(bytes.fromhex(seal.signature), seal.message)
    except InvalidSignature:
        return "was not signed with this key, or was edited since"
    if seal.uid != log.uid:
        return "seals another job: it is the wrong seal, or the job was replaced"
    if seal.position > events:
        return f"seals {seal.position:,} events, but only {events:,} are there: the history was shortened"
    if [record.hash.hex() for record in log.records(after=seal.position - 1, until=seal.position)] != [seal.head]:
        return "seals another history: it was rewritten at or before this position"
    return ""


def check_configured_key() -> None:
    """Raise InputError now if a halt or a finish could not be sealed later."""
    _configured()


def seal_if_configured(log: JobLog) -> Path | None:
    """Seal the head, if the environment names a key. What was logged stands even if this fails, so it only warns."""
    try:
        if (configured := _configured()) is None:
            return None
        (signer, folder), tally = configured, log.tally()
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", log.name).strip("-")[:60] or "job"
        path = folder / f"{stem}.{log.uid[:8]}.{tally.position:09}.{tally.head.hex()[:8]}.seal"
        if not path.exists():
            _write(signer, log.uid, tally.position, tally.head.hex(), path)
    except (UnitledgerError, OSError) as error:
        warn("the job was not sealed: run `unitledger seal`", job=log.name, cause=str(error))
        return None
    return path


def _configured() -> "tuple[Ed25519PrivateKey, Path] | None":
    key, folder = os.environ.get(KEY_VARIABLE), os.environ.get(FOLDER_VARIABLE)
    if not key:
        if folder:
            raise InputError(f"{FOLDER_VARIABLE} is set, but {KEY_VARIABLE} names no key to seal with")
        return None
    if "PRIVATE KEY" in key:  # any other message would print it
        raise InputError(f"{KEY_VARIABLE} should hold the path of the key's file, not the key")
    try:
        signer = _private_key(path := Path(key).expanduser())
    except InputError as error:
        raise InputError(f"{KEY_VARIABLE}: {error}") from None
    place = Path(folder).expanduser() if folder else path.parent / "seals"
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {place} for seals: {error.strerror}. Set {FOLDER_VARIABLE}") from None
    if not os.access(place, os.W_OK):
        raise InputError(f"cannot write seals to {place}. Set {FOLDER_VARIABLE}")
    return signer, place


def _write(signer: "Ed25519PrivateKey", uid: str, position: int, head: str, path: Path) -> Seal:
    unsigned = Seal("unitledger-seal", 1, uid, position, head, time.time_ns() // 1000, "")
    seal = replace(unsigned, signature=signer.sign(unsigned.message).hex())
    with new_file(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(seal)) + b"\n")
        draft.chmod(0o644)
    return seal


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_LARGEST_FILE)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _read_seal(path: Path) -> Seal:
    try:
        return msgspec.convert(json.loads(_read(path)), Seal)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not a seal that this unitledger can read: {error}") from None


def _private_key(path: Path) -> "Ed25519PrivateKey":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        if isinstance(key := load_pem_private_key(_read(path), None), Ed25519PrivateKey):
            return key
    except (ValueError, TypeError, UnsupportedAlgorithm):
        pass
    raise InputError(f"{path} is not an unencrypted Ed25519 private key in PEM. `unitledger keygen` makes one")


def _public_key(path: Path) -> "Ed25519PublicKey":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    try:
        if isinstance(key := load_pem_public_key(_read(path)), Ed25519PublicKey):
            return key
    except (ValueError, UnsupportedAlgorithm):
        pass
    raise InputError(f"{path} is not an Ed25519 public key in PEM, such as the .pub file of `unitledger keygen`")
