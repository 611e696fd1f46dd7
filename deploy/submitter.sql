-- A role for whoever submits batches. It cannot write journals, which workers believe.
-- Run this as the database's owner, once a worker has made the tables. Then, for each person:
--   CREATE ROLE ada LOGIN PASSWORD '...' IN ROLE seatrial_submitter;
DO $$ BEGIN
    CREATE ROLE seatrial_submitter;
EXCEPTION WHEN duplicate_object THEN NULL;
END $$;
GRANT USAGE ON SCHEMA seatrial TO seatrial_submitter;
GRANT SELECT ON ALL TABLES IN SCHEMA seatrial TO seatrial_submitter;
GRANT INSERT, UPDATE ON seatrial.batches, seatrial.inputs TO seatrial_submitter;
GRANT INSERT, UPDATE (used) ON seatrial.contents TO seatrial_submitter;
GRANT UPDATE (cancel, reported) ON seatrial.runs TO seatrial_submitter;
