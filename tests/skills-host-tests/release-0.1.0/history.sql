PRAGMA application_id=1936419955;
PRAGMA user_version=1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
INSERT INTO facts VALUES('id','-4637929148002873641');
INSERT INTO facts VALUES('started','1798897860');
INSERT INTO facts VALUES('settings','{"thresholds":{"red_compliance":0.99,"yellow_compliance":0.995,"red_accuracy":0.9,"yellow_entropy":0.8,"min_calls":20,"min_reviews":4},"window":{"secs":900,"nanos":0},"longest_window":{"secs":86400,"nanos":0},"suspend_when_red":false,"probe_after":{"secs":30,"nanos":0}}');
CREATE TABLE versions (
    skill      TEXT NOT NULL,
    version    TEXT NOT NULL,
    contract   TEXT NOT NULL,
    source     TEXT,
    changes    TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL,
    last_call  INTEGER,
    last_fault INTEGER,
    ran        INTEGER NOT NULL DEFAULT 0,
    faults     INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (skill, version)
);
INSERT INTO versions VALUES('invoice_read@1','1.2.0','{"contract_format":1,"name":"invoice_read","version":"1.2.0","description":"Reads the amount from an invoice of the given date.","owner":"accounts-payable","goal":{"description":"Saves typing invoices in by hand.","value":4.0,"unit":"minutes"},"note":"Each invoice that was misread is now an example case.","tags":["finance","documents"],"read_only":true,"input_schema":{"additionalProperties":false,"properties":{"date":{"pattern":"^\\d{4}-\\d{2}-\\d{2}$","type":"string"},"is_torn":{"default":false,"type":"boolean"}},"required":["date"],"type":"object"},"output_schema":{"maximum":4294967295,"minimum":0,"type":"integer"},"timeout_ms":30000}','skills-host-tests/src/bin/monitored/main.rs','[]',1798897860,1798897860,1798897860,1798897860,27,3);
INSERT INTO versions VALUES('ledger_post@1','1.0.0','{"contract_format":1,"name":"ledger_post","version":"1.0.0","description":"Posts an entry to the ledger.","tags":["finance"],"scopes":["ledger"],"input_schema":{"additionalProperties":false,"properties":{"entry":{"type":"string"},"token":{"type":"string","writeOnly":true}},"required":["entry","token"],"type":"object"},"output_schema":{"type":"string"},"timeout_ms":30000}','skills-host-tests/src/bin/monitored/main.rs','[]',1798897860,1798897860,NULL,NULL,0,0);
CREATE TABLE slots (
    skill    TEXT NOT NULL,
    start    INTEGER NOT NULL,
    recorder INTEGER NOT NULL,
    version  TEXT NOT NULL,
    tally    TEXT NOT NULL,
    PRIMARY KEY (skill, start, recorder, version)
) WITHOUT ROWID;
INSERT INTO slots VALUES('invoice_read@1',1798897800,4101126819205268240,'1.2.0','{"calls":29,"successes":24,"ran":27,"faults":3,"timeouts":0,"declined":0,"output_nanos":2775228,"excused":0,"starved":0,"abandoned":0,"repairs":0,"errors":{"INVALID_INPUT":2,"UNKNOWN_ERROR":3},"absorbed":{},"latencies":{"buckets":{"108":2,"109":1,"115":8,"116":4,"117":3,"118":3,"119":1,"122":1,"123":1,"124":1,"131":1,"133":1,"137":1,"191":1},"nanos":69895249},"pipelines":{"succeeded":0,"broken":0},"resources":{"cpu":{"count":0,"sum":0.0,"squares":0.0},"memory":{"count":0,"sum":0.0,"squares":0.0},"io":{"count":0,"sum":0.0,"squares":0.0}},"callers":{"counts":[],"others":0,"floor":0,"head_starts":[]},"clusters":{"counts":[],"others":0,"floor":0,"head_starts":[]}}');
CREATE TABLE days (
    skill   TEXT NOT NULL,
    day     INTEGER NOT NULL,
    version TEXT NOT NULL,
    tally   TEXT NOT NULL,
    hours   TEXT NOT NULL,
    PRIMARY KEY (skill, day, version)
);
INSERT INTO days VALUES('invoice_read@1',20820,'1.2.0','{"calls":29,"successes":24,"ran":27,"faults":3,"timeouts":0,"declined":0,"output_nanos":2775228,"excused":0,"starved":0,"abandoned":0,"repairs":0,"errors":{"INVALID_INPUT":2,"UNKNOWN_ERROR":3},"absorbed":{},"latencies":{"buckets":{"108":2,"109":1,"115":8,"116":4,"117":3,"118":3,"119":1,"122":1,"123":1,"124":1,"131":1,"133":1,"137":1,"191":1},"nanos":69895249},"pipelines":{"succeeded":0,"broken":0},"resources":{"cpu":{"count":0,"sum":0.0,"squares":0.0},"memory":{"count":0,"sum":0.0,"squares":0.0},"io":{"count":0,"sum":0.0,"squares":0.0}},"callers":{"counts":[["local",29]],"others":0,"floor":0,"head_starts":[]},"clusters":{"counts":[[{"code":"INVALID_INPUT","path":"/date","rule":"pattern","demand":"must match the pattern ^\\d{4}-\\d{2}-\\d{2}$"},2],[{"code":"UNKNOWN_ERROR","path":"","rule":"","demand":""},3]],"others":0,"floor":0,"head_starts":[]}}','[0,0,0,0,0,0,0,0,0,0,0,0,0,29,0,0,0,0,0,0,0,0,0,0]');
CREATE TABLE notices (
    micros  INTEGER PRIMARY KEY,
    skill   TEXT NOT NULL,
    notice  TEXT NOT NULL,
    call_id TEXT UNIQUE
);
INSERT INTO notices VALUES(1798897860524309,'invoice_read@1','{"verdict":{"version":"1.2.0","is_right":true}}','731636f1397c2ef7869c12f9fac3552b');
INSERT INTO notices VALUES(1798897860534454,'invoice_read@1','{"verdict":{"version":"1.2.0","is_right":true}}','90e02c1809363868fb3842e22bc8f4bc');
INSERT INTO notices VALUES(1798897860536416,'invoice_read@1','{"verdict":{"version":"1.2.0","is_right":true}}','731636f1397c2ef7869c12f9fac3552d');
INSERT INTO notices VALUES(1798897860545932,'invoice_read@1','{"verdict":{"version":"1.2.0","is_right":false}}','731636f1397c2ef7869c12f9fac35530');
INSERT INTO notices VALUES(1798897860569290,'ledger_post@1','"suspend"',NULL);
CREATE TABLE suspensions (
    skill       TEXT NOT NULL,
    recorder    INTEGER NOT NULL,
    by_operator INTEGER NOT NULL,
    last_seen   INTEGER NOT NULL,
    PRIMARY KEY (skill, recorder)
);
CREATE INDEX notices_by_skill ON notices (skill);
COMMIT;
