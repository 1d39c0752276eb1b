-- Written by snapshot.py. Do not edit.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('unitledger_0001');
CREATE TABLE events (
	job INTEGER NOT NULL,
	position BIGINT NOT NULL,
	kind TEXT NOT NULL,
	version INTEGER NOT NULL,
	item INTEGER NOT NULL,
	quotes TEXT NOT NULL,
	time_us BIGINT NOT NULL,
	input_tokens BIGINT NOT NULL,
	output_tokens BIGINT NOT NULL,
	cost_nano_usd BIGINT NOT NULL,
	body TEXT,
	commitment BLOB,
	hash BLOB NOT NULL,
	PRIMARY KEY (job, position)
);
CREATE TABLE item_cache (
	job INTEGER NOT NULL,
	item INTEGER NOT NULL,
	id BLOB NOT NULL,
	state TEXT NOT NULL,
	unread_mail INTEGER NOT NULL,
	PRIMARY KEY (job, item)
)
 WITHOUT ROWID

;
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	uid TEXT NOT NULL,
	name TEXT NOT NULL,
	imported BOOLEAN NOT NULL,
	UNIQUE (uid),
	UNIQUE (name)
);
CREATE TABLE salts (
	job INTEGER NOT NULL,
	item INTEGER NOT NULL,
	salt BLOB NOT NULL,
	PRIMARY KEY (job, item)
)
 WITHOUT ROWID

;
CREATE TABLE tally_cache (
	job INTEGER NOT NULL,
	tally TEXT NOT NULL,
	PRIMARY KEY (job)
);
CREATE INDEX events_by_item ON events (job, item, position);
CREATE INDEX items_by_id ON item_cache (job, id);
CREATE INDEX items_by_state ON item_cache (job, state);
CREATE TRIGGER refuse_update_events BEFORE UPDATE ON events WHEN NOT (NEW.job = OLD.job AND NEW.position = OLD.position AND NEW.kind = OLD.kind AND NEW.version = OLD.version AND NEW.item = OLD.item AND NEW.quotes = OLD.quotes AND NEW.time_us = OLD.time_us AND NEW.input_tokens = OLD.input_tokens AND NEW.output_tokens = OLD.output_tokens AND NEW.cost_nano_usd = OLD.cost_nano_usd AND NEW.hash = OLD.hash AND OLD.body IS NOT NULL AND NEW.body IS NULL AND NEW.commitment IS NOT NULL AND (OLD.item <> 0 OR OLD.quotes <> '') AND COALESCE((SELECT kind FROM events WHERE job = OLD.job ORDER BY position DESC LIMIT 1), '') = 'item.erased') BEGIN SELECT RAISE(ABORT, 'unitledger: history cannot be changed'); END;
CREATE TRIGGER refuse_delete_events BEFORE DELETE ON events WHEN EXISTS (SELECT 1 FROM jobs WHERE id = OLD.job) BEGIN SELECT RAISE(ABORT, 'unitledger: history cannot be changed'); END;
CREATE TRIGGER refuse_update_salts BEFORE UPDATE ON salts WHEN TRUE BEGIN SELECT RAISE(ABORT, 'unitledger: history cannot be changed'); END;
CREATE TRIGGER refuse_delete_salts BEFORE DELETE ON salts WHEN EXISTS (SELECT 1 FROM jobs WHERE id = OLD.job) AND NOT (COALESCE((SELECT kind FROM events WHERE job = OLD.job ORDER BY position DESC LIMIT 1), '') = 'item.erased') BEGIN SELECT RAISE(ABORT, 'unitledger: history cannot be changed'); END;
CREATE TRIGGER refuse_update_jobs BEFORE UPDATE ON jobs WHEN TRUE BEGIN SELECT RAISE(ABORT, 'unitledger: history cannot be changed'); END;
CREATE TRIGGER delete_job AFTER DELETE ON jobs BEGIN DELETE FROM events WHERE job = OLD.id; DELETE FROM salts WHERE job = OLD.id; DELETE FROM tally_cache WHERE job = OLD.id; DELETE FROM item_cache WHERE job = OLD.id; END;
COMMIT;
