"""Following and steering jobs through an MQTT broker. No runner imports this, so no broker can hold one up."""
