# A shared log and a broker, on loopback only. Put TLS in front before you open them to a network.
#   POSTGRES_PASSWORD=… MQTT_PASSWORD=… docker compose up -d
services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_DB: unitledger
      POSTGRES_USER: owner
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["log:/var/lib/postgresql/data"]

  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?choose a password}
    command:
      - sh
      - -ec
      - |
        rm -f /tmp/passwords
        mosquitto_passwd -b -c /tmp/passwords unitledger "$$MQTT_PASSWORD"
        chown mosquitto /tmp/passwords
        printf 'listener 1883\npassword_file /tmp/passwords\npersistence true\npersistence_location /mosquitto/data/\n' > /tmp/broker.conf
        exec mosquitto -c /tmp/broker.conf
    ports: ["127.0.0.1:1883:1883"]
    volumes: ["broker:/mosquitto/data"]

volumes:
  log:
  broker:
