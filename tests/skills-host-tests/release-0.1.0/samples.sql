PRAGMA application_id=1936419955;
PRAGMA user_version=1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE samples (
        call_id TEXT PRIMARY KEY,
        skill   TEXT NOT NULL,
        time    INTEGER NOT NULL,
        sample  TEXT NOT NULL
    );
INSERT INTO samples VALUES('90e02c1809363868fb3842e22bc8f4c0','invoice_read@1',1798897860,'{"call_id":"90e02c1809363868fb3842e22bc8f4c0","skill":"invoice_read@1","version":"1.2.0","time":"2027-01-02T13:51:00.410110077Z","caller":"local","input":{"date":"2026-03-01"},"output":2026}');
CREATE INDEX samples_by_skill ON samples (skill, time);
COMMIT;
