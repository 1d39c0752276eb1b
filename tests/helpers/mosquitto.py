"""A mosquitto of the tests' own, on a free loopback port, and a plain client to listen and publish with."""

import getpass
import json
import shutil
import socket
import subprocess
import threading
from contextlib import suppress

import paho.mqtt.client as paho
import trustme

from helpers.jobs import wait_for
from helpers.postgres import free_port, require


class Mosquitto:
    def __init__(self, folder, *settings, tls=False, users=None, acl=None):
        """`users` maps names to passwords. With `tls`, `self.ca` is the file of the authority that signed for it."""
        self._program = require("mosquitto", shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto"))
        self.folder, self.port, self.ca = folder, free_port(), folder / "ca.pem" if tls else None
        folder.mkdir()
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", "set_tcp_nodelay true", *settings]
        lines.append("password_file passwords" if users else "allow_anonymous true")
        if users:
            (folder / "passwords").write_text("".join(f"{user}:{password}\n" for user, password in users.items()))
            subprocess.run(["mosquitto_passwd", "-U", "passwords"], cwd=folder, check=True)
        if acl:
            (folder / "acl").write_text(acl)
            lines.append("acl_file acl")
        if tls:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(self.ca)
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
            lines += ["certfile server.pem", "keyfile server.pem"]
        (folder / "mosquitto.conf").write_text("".join(f"{line}\n" for line in lines))
        self.url = f"{'mqtts' if tls else 'mqtt'}://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen([self._program, "-c", "mosquitto.conf"], cwd=self.folder, stderr=log)
        wait_for(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def stop(self):
        """In good order: with `persistence true`, it saves what it holds."""
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Listener:
    """It hears every topic. Its session outlasts a restart of a persistent broker."""

    def __init__(self, broker, name):
        self.messages = []
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        subscribed = threading.Event()
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.reconnect_delay_set(0.05, 0.05)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        assert subscribed.wait(30)

    def heard(self, ending):
        """The JSON of each message whose topic ends so, and None for an empty one."""
        return [json.loads(m.payload or "null") for m in list(self.messages) if m.topic.endswith(ending)]

    def latest(self, ending):
        return next(reversed(self.heard(ending)), None) or {}

    def publish(self, topic, payload, *, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
