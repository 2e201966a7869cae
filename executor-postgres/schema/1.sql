-- offhand's schema, version 1, for PostgreSQL 14 or later.
--
-- offhand runs this file at start-up. With `declare-queues = false`, run it yourself, in one transaction:
--
--     psql --single-transaction --set ON_ERROR_STOP=1 --file 1.sql "$DATABASE_URL"
--
-- An application that has another role then needs:
--
--     GRANT USAGE ON SCHEMA offhand TO app;
--     GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA offhand TO app;

-- `IF NOT EXISTS` would need the right to create a schema, even if it does exist.
DO $$ BEGIN
    IF to_regnamespace('offhand') IS NULL THEN CREATE SCHEMA offhand; END IF;
END $$;

CREATE TABLE offhand.version (version integer PRIMARY KEY);
INSERT INTO offhand.version VALUES (1);

-- A task of the same executor waits for a `nested` call. The workers of a `solo` call kept dying.
CREATE TYPE offhand.lane AS ENUM ('work', 'nested', 'solo');
-- Where a call with a key stands. It is `delayed` until it joins its key's line.
CREATE TYPE offhand.turn AS ENUM ('delayed', 'behind', 'first');

CREATE TABLE offhand.call (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- When the call's delay ends, or else when it was stored.
    ready_at timestamptz NOT NULL,
    -- When it may be claimed, and its place in the queue. It is null while the call waits for its key.
    due timestamptz,
    -- Only the worker that knows this number may renew or settle the call.
    lease bigint,
    -- No index has this column, so a claim or a renewal touches none.
    leased_until timestamptz,
    -- A call that was delayed stands in its key's line behind this `seq`, and not at its own.
    after_seq bigint,
    version bigint NOT NULL CHECK (version BETWEEN 1 AND 4294967295),
    id uuid NOT NULL,
    -- The process that waits for the result.
    reply_to uuid,
    attempts integer NOT NULL DEFAULT 0,
    retries integer NOT NULL DEFAULT 0,
    -- How often a worker did not know the task.
    deferrals integer NOT NULL DEFAULT 0,
    -- How often its lease ran out, since the call was last settled.
    losses integer NOT NULL DEFAULT 0,
    lane offhand.lane NOT NULL,
    turn offhand.turn,
    queue text COLLATE "C" NOT NULL,
    key text COLLATE "C",
    task text NOT NULL,
    -- The arguments, as a JSON object. `jsonb` would refuse some texts and change some numbers.
    body text NOT NULL
    -- The free space in each page takes the claimed versions of its rows.
) WITH (fillfactor = 45);
CREATE INDEX call_due ON offhand.call (queue, lane, due, seq) WHERE due IS NOT NULL;
CREATE INDEX call_delayed ON offhand.call (queue, ready_at, seq) WHERE turn = 'delayed';
CREATE INDEX call_behind ON offhand.call (queue, key, coalesce(after_seq, seq), ready_at, seq) WHERE turn = 'behind';
CREATE INDEX call_nested_behind ON offhand.call (queue, key) WHERE turn = 'behind' AND lane = 'nested';
CREATE UNIQUE INDEX call_first ON offhand.call (queue, key) WHERE turn = 'first';

-- Keys whose lines may have no first call. A hint commits with its call, so storing a call locks no key.
CREATE TABLE offhand.hint (queue text COLLATE "C" NOT NULL, key text COLLATE "C" NOT NULL);
CREATE INDEX ON offhand.hint (queue);
-- A publication of all tables would otherwise forbid deletes.
ALTER TABLE offhand.hint REPLICA IDENTITY FULL;

-- The last batch that each process has stored, so that it can send a batch again when the answer is lost.
CREATE TABLE offhand.caller (id uuid PRIMARY KEY, batch bigint NOT NULL, stored_at timestamptz NOT NULL);

CREATE TABLE offhand.reply (
    caller uuid,
    call uuid,
    expires_at timestamptz NOT NULL,
    outcome text NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (caller, call)
);

CREATE TABLE offhand.dead_letter (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    failed_at timestamptz NOT NULL DEFAULT now(),
    id uuid NOT NULL,
    queue text COLLATE "C" NOT NULL,
    task text NOT NULL,
    version bigint NOT NULL,
    key text,
    attempts integer NOT NULL,
    reason text NOT NULL,
    body text NOT NULL
);
CREATE INDEX ON offhand.dead_letter (queue, seq);

CREATE TABLE offhand.schedule (
    queue text COLLATE "C",
    task text COLLATE "C",
    trigger text NOT NULL,
    -- It is null while the next time depends on the end of a run.
    next_run timestamptz,
    -- Of the processes that have read one revision, only the first may write the next.
    revision bigint NOT NULL,
    changed_at timestamptz NOT NULL,
    PRIMARY KEY (queue, task)
);

-- Stores calls, in the order of the arrays. A call has a delay in seconds, a time in seconds since 1970, or neither.
CREATE FUNCTION offhand.put(
    q text, ids uuid[], tasks text[], versions bigint[], keys text[], bodies text[],
    delays float8[] DEFAULT '{}', times float8[] DEFAULT '{}', reply_tos uuid[] DEFAULT '{}',
    nested boolean[] DEFAULT '{}', earlier_attempts integer DEFAULT 0
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO offhand.call (queue, id, task, version, key, body, reply_to, attempts, lane, ready_at, due, turn)
    SELECT q, c.id, c.task, c.version, c.key, c.body, c.reply_to, earlier_attempts,
           CASE WHEN c.is_nested THEN 'nested'::offhand.lane ELSE 'work' END,
           c.ready,
           CASE WHEN c.key IS NULL THEN c.ready END,
           CASE WHEN c.key IS NULL THEN NULL::offhand.turn
                WHEN c.ready > statement_timestamp() THEN 'delayed'
                ELSE 'behind' END
    FROM (
        -- In a user's transaction, `now()` may be long ago.
        SELECT u.*, greatest(statement_timestamp(), statement_timestamp() + make_interval(secs => u.delay),
                             to_timestamp(u.time)) AS ready
        FROM unnest(ids, tasks, versions, keys, bodies, delays, times, reply_tos, nested) WITH ORDINALITY
             AS u (id, task, version, key, body, delay, time, reply_to, is_nested, n)
        ORDER BY u.n
    ) c;
    IF cardinality(array_remove(keys, NULL)) > 0 THEN
        INSERT INTO offhand.hint SELECT DISTINCT q, k FROM unnest(keys) k WHERE k IS NOT NULL;
    END IF;
END $$;

-- Stores a batch of one process's calls, unless that batch or a later one is stored already.
CREATE FUNCTION offhand.put_batch(
    caller_id uuid, batch_number bigint, announce boolean,
    q text, ids uuid[], tasks text[], versions bigint[], keys text[], bodies text[],
    delays float8[], times float8[], reply_tos uuid[], nested boolean[]
) RETURNS void LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    INSERT INTO offhand.caller AS c VALUES (caller_id, batch_number, now())
    ON CONFLICT (id) DO UPDATE SET batch = excluded.batch, stored_at = now() WHERE c.batch < excluded.batch;
    IF FOUND THEN
        PERFORM offhand.put(q, ids, tasks, versions, keys, bodies, delays, times, reply_tos, nested);
        IF announce THEN PERFORM pg_notify('offhand', q); END IF;
    END IF;
END $$;

-- Stores calls in a user's transaction. The argument is a JSON array, and each `body` in it is a JSON string.
CREATE FUNCTION offhand.enqueue(calls text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c record;
BEGIN
    FOR c IN
        SELECT * FROM json_to_recordset(calls::json) AS r (
            queue text, id uuid, task text, version bigint, key text, body text, delay float8, time float8, notify boolean)
    LOOP
        IF octet_length(c.body) > 1048576 THEN
            RAISE 'the arguments of a call must fit in 1 MiB' USING ERRCODE = 'program_limit_exceeded';
        ELSIF octet_length(c.key) > 256 THEN
            RAISE 'the key of a call must fit in 256 bytes' USING ERRCODE = 'program_limit_exceeded';
        END IF;
        PERFORM offhand.put(c.queue, ARRAY[c.id], ARRAY[c.task], ARRAY[c.version], ARRAY[c.key], ARRAY[c.body],
                            ARRAY[c.delay], ARRAY[c.time]);
        -- Transactions that notify commit one at a time in the whole cluster. So of those that are open
        -- together only one does, and the worker that it wakes looks for the others' calls too.
        IF c.notify AND pg_try_advisory_xact_lock(1868981865, hashtext(c.queue)) THEN
            PERFORM pg_notify('offhand', c.queue);
        END IF;
    END LOOP;
END $$;

-- Queues a dead letter again, with a fresh set of retries. Returns false if it is gone.
CREATE FUNCTION offhand.put_back(letter bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    d offhand.dead_letter;
BEGIN
    DELETE FROM offhand.dead_letter WHERE seq = letter RETURNING * INTO d;
    IF NOT FOUND THEN RETURN false; END IF;
    PERFORM offhand.put(d.queue, ARRAY[d.id], ARRAY[d.task], ARRAY[d.version], ARRAY[d.key], ARRAY[d.body],
                        earlier_attempts => d.attempts);
    RETURN true;
END $$;

-- Counts the calls that wait for a worker or for their key, up to `most`.
CREATE FUNCTION offhand.count_waiting(q text, most bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(*) FROM (
        SELECT FROM offhand.call WHERE queue = q AND lane = 'work' AND due <= now() AND lease IS NULL
        UNION ALL SELECT FROM offhand.call WHERE queue = q AND turn = 'behind'
        LIMIT most
    ) waiting);
END $$;

-- Deletes the replies that the caller has read, and gives the next ones.
CREATE FUNCTION offhand.take_replies(caller_id uuid, read uuid[])
RETURNS TABLE (id uuid, outcome text, body text) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM offhand.reply WHERE caller = caller_id AND call = ANY (read);
    RETURN QUERY SELECT some_of.call, some_of.outcome, some_of.body FROM (
        SELECT r.*, sum(octet_length(r.body)) OVER (ROWS UNBOUNDED PRECEDING) AS bytes
        FROM offhand.reply r WHERE r.caller = caller_id LIMIT 1000
    ) some_of WHERE bytes <= 8388608;
END $$;

-- Gives each of these keys, and each hinted key, a first call if it has none.
CREATE FUNCTION offhand.promote(q text, freed text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    most constant integer := 5000;
    joined text[] := '{}';
    cutoff timestamptz;
    c record;
BEGIN
    -- Each statement after this lock sees all that the worker before has promoted.
    PERFORM pg_advisory_xact_lock(1868981864, hashtext(q));
    cutoff := clock_timestamp();

    -- A delayed call goes behind the calls that were ready before it was due.
    FOR c IN
        WITH fallen_due AS MATERIALIZED (
            SELECT seq, key, ready_at FROM offhand.call
            WHERE turn = 'delayed' AND queue = q AND ready_at <= cutoff ORDER BY ready_at, seq LIMIT most
        ), lines AS MATERIALIZED (
            -- None of a key's calls goes before this place, so only the rest of the line has to be read.
            SELECT k, latest, coalesce((
                SELECT coalesce(after_seq, seq) FROM offhand.call
                WHERE turn = 'behind' AND queue = q AND key BETWEEN k AND k AND ready_at <= earliest
                ORDER BY key DESC, coalesce(after_seq, seq) DESC LIMIT 1), 0) AS start
            FROM (SELECT key, min(ready_at), max(ready_at) FROM fallen_due GROUP BY key) keys (k, earliest, latest)
        ), merged (seq, key, ready_at, place) AS (
            SELECT seq, key, ready_at, NULL::bigint FROM fallen_due
            UNION ALL SELECT NULL, k, '-infinity', start FROM lines
            UNION ALL SELECT NULL, k, rest.* FROM lines, LATERAL (
                SELECT ready_at, coalesce(after_seq, seq) FROM offhand.call
                WHERE turn = 'behind' AND queue = q AND key = k AND coalesce(after_seq, seq) > start
                  AND ready_at <= latest OFFSET 0) rest
        )
        SELECT * FROM (SELECT seq, key, max(place) OVER (PARTITION BY key ORDER BY ready_at) AS place FROM merged) placed
        WHERE seq IS NOT NULL
    LOOP
        UPDATE offhand.call SET turn = 'behind', after_seq = c.place WHERE seq = c.seq;
        joined := joined || c.key;
    END LOOP;

    -- `BETWEEN` keeps the planner on the index of the lines.
    WITH hinted AS (
        DELETE FROM offhand.hint WHERE ctid = ANY (ARRAY(SELECT ctid FROM offhand.hint WHERE queue = q LIMIT most))
        RETURNING key
    ), heads AS MATERIALIZED (
        -- A call waits for the next turn if a delayed one, which may have its key, was due before it came.
        SELECT k, head.seq,
               head.ready_at > (SELECT min(ready_at) FROM offhand.call WHERE turn = 'delayed' AND queue = q) AS must_wait
        FROM (SELECT key FROM hinted UNION SELECT unnest(freed || joined)) keys (k), LATERAL (
            SELECT seq, ready_at FROM offhand.call WHERE turn = 'behind' AND queue = q AND key BETWEEN k AND k
            ORDER BY key, coalesce(after_seq, seq), ready_at, seq LIMIT 1) head
        WHERE (SELECT seq FROM offhand.call WHERE turn = 'first' AND queue = q AND key = k) IS NULL
    ), hinted_again AS (
        INSERT INTO offhand.hint SELECT q, k FROM heads WHERE must_wait
    )
    UPDATE offhand.call SET turn = 'first', due = now() WHERE seq = ANY (ARRAY(SELECT seq FROM heads WHERE must_wait IS NOT TRUE));
END $$;

-- Ends deliveries. A done call is deleted, a move with a `reason` makes a dead letter, and any other
-- move queues the call again. Sending all this twice does no harm.
-- It gives those `answered_seqs` that have gone to another worker, whose reply is the one that counts.
CREATE FUNCTION offhand.settle(
    q text, done_seqs bigint[], done_leases bigint[], moves json, answered_seqs bigint[], replies json,
    keep_replies interval, announce boolean, is_full_scan boolean
) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    superseded bigint[] := '{}';
    freed text[];
    m record;
BEGIN
    IF cardinality(done_seqs) > 0 THEN
        -- Each row has a lease of its own, so the two tests cannot match different deliveries.
        WITH gone AS (DELETE FROM offhand.call WHERE seq = ANY (done_seqs) AND lease = ANY (done_leases) RETURNING key)
        SELECT array_agg(key) INTO freed FROM gone WHERE key IS NOT NULL;
    END IF;

    FOR m IN
        SELECT * FROM json_to_recordset(moves) AS r (
            seq bigint, lease bigint, attempts integer, retries integer, deferrals integer, losses integer,
            pause float8, is_solo boolean, reason text)
    LOOP
        IF m.reason IS NULL THEN
            UPDATE offhand.call
            SET lease = NULL, leased_until = NULL, due = coalesce(clock_timestamp() + make_interval(secs => m.pause), due),
                attempts = m.attempts, retries = m.retries, deferrals = m.deferrals, losses = m.losses,
                lane = CASE WHEN m.is_solo THEN 'solo'
                            WHEN lane <> 'solo' OR m.pause IS NULL THEN lane
                            WHEN reply_to IS NULL THEN 'work' ELSE 'nested' END
            WHERE seq = m.seq AND lease = m.lease;
        ELSE
            WITH gone AS (DELETE FROM offhand.call WHERE seq = m.seq AND lease = m.lease RETURNING *), dead AS (
                INSERT INTO offhand.dead_letter (id, queue, task, version, key, attempts, reason, body)
                SELECT id, queue, task, version, key, m.attempts, m.reason, body FROM gone
            ) SELECT freed || array_agg(key) INTO freed FROM gone WHERE key IS NOT NULL;
        END IF;
    END LOOP;

    IF cardinality(answered_seqs) > 0 THEN
        superseded := ARRAY(SELECT seq FROM offhand.call WHERE seq = ANY (answered_seqs));
    END IF;
    IF replies IS NOT NULL THEN
        WITH stored AS (
            INSERT INTO offhand.reply SELECT caller, call, now() + keep_replies, outcome, body
            FROM json_to_recordset(replies) AS r (seq bigint, caller uuid, call uuid, outcome text, body text)
            WHERE (seq = ANY (superseded)) IS NOT TRUE
            ON CONFLICT DO NOTHING RETURNING caller
        ) SELECT count(pg_notify('offhand', caller::text)) INTO m FROM (SELECT DISTINCT caller FROM stored) s WHERE announce;
    END IF;

    IF freed IS NOT NULL OR EXISTS (SELECT FROM offhand.hint WHERE queue = q) OR is_full_scan AND EXISTS (
        SELECT FROM offhand.call WHERE turn = 'delayed' AND queue = q AND ready_at <= statement_timestamp())
    THEN
        PERFORM offhand.promote(q, freed);
    END IF;
    RETURN superseded;
END $$;

-- Locks due calls of a lane, with at most 8 MiB of arguments: the oldest that come after a cursor, or else the newest.
CREATE FUNCTION offhand.lock_due(
    q text, of_lane offhand.lane, want integer, after_due timestamptz DEFAULT '-infinity', after_seq_number bigint DEFAULT 0,
    newest boolean DEFAULT false
) RETURNS tid[] LANGUAGE plpgsql AS $$
BEGIN
    IF want <= 0 THEN RETURN '{}'; END IF;
    IF newest THEN
        SELECT due, seq - 1 INTO after_due, after_seq_number FROM (
            SELECT due, seq FROM offhand.call
            WHERE queue = q AND lane = of_lane AND due <= now() AND (leased_until IS NULL OR leased_until <= now())
            ORDER BY due DESC, seq DESC LIMIT want
        ) latest ORDER BY due, seq LIMIT 1;
        IF NOT FOUND THEN RETURN '{}'; END IF;
    END IF;
    RETURN ARRAY(
        SELECT place FROM (
            SELECT place, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS bytes_before FROM (
                SELECT ctid AS place, octet_length(body) AS size FROM offhand.call
                WHERE queue = q AND lane = of_lane AND (due, seq) > (after_due, after_seq_number) AND due <= now()
                  AND (leased_until IS NULL OR leased_until <= now())
                ORDER BY due, seq LIMIT want FOR UPDATE SKIP LOCKED
            ) locked
        ) sized WHERE bytes_before < 8388608);
END $$;

-- A task that waits for a call also waits for the first call of its key, so that one becomes nested too.
CREATE FUNCTION offhand.nest_first_calls(q text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    WITH RECURSIVE keys (k) AS (
        SELECT min(key) FROM offhand.call WHERE turn = 'behind' AND lane = 'nested' AND queue = q
        UNION ALL
        SELECT (SELECT min(key) FROM offhand.call WHERE turn = 'behind' AND lane = 'nested' AND queue = q AND key > k)
        FROM keys WHERE k IS NOT NULL
    )
    UPDATE offhand.call SET lane = 'nested' WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM offhand.call WHERE turn = 'first' AND queue = q AND key = k AND lane = 'work'
                FOR UPDATE SKIP LOCKED)
        FROM keys));
    RETURN FOUND;
END $$;

-- The columns of the calls that one step has claimed.
CREATE TYPE offhand.claimed AS (
    seqs bigint[], dues timestamptz[], ids uuid[], reply_tos uuid[], versions bigint[], attempts integer[],
    retries integer[], deferrals integer[], losses integer[], lanes offhand.lane[], keys text[], tasks text[], bodies text[]
);

-- Leases calls. A call whose lease has run out can simply be claimed again. `lendable` more calls may come from the nested lane.
CREATE FUNCTION offhand.claim(
    q text, want integer, lendable integer, want_solo integer, token bigint, ttl interval,
    after_due timestamptz, after_seq_number bigint
) RETURNS offhand.claimed LANGUAGE plpgsql AS $$
DECLARE
    places tid[];
    result offhand.claimed;
BEGIN
    -- The newest nested call is the deepest, so a chain of them ends before the next one takes a thread.
    places := offhand.lock_due(q, 'nested', want + lendable, newest => lendable > 0);
    IF cardinality(places) < lendable AND offhand.nest_first_calls(q) THEN
        places := offhand.lock_due(q, 'nested', want + lendable, newest => true);
    END IF;
    places := places || offhand.lock_due(q, 'work', least(want, want + lendable - cardinality(places)), after_due, after_seq_number)
                     || offhand.lock_due(q, 'solo', want_solo);
    IF cardinality(places) = 0 THEN RETURN result; END IF;
    WITH leased AS (
        UPDATE offhand.call
        SET leased_until = statement_timestamp() + ttl, lease = token # seq, attempts = attempts + 1,
            losses = losses + (lease IS NOT NULL)::integer
        WHERE ctid = ANY (places) RETURNING *
    )
    SELECT array_agg(seq), array_agg(due), array_agg(id), array_agg(reply_to), array_agg(version),
           array_agg(attempts), array_agg(retries), array_agg(deferrals), array_agg(losses), array_agg(lane),
           array_agg(key), array_agg(task), array_agg(body)
    INTO result FROM leased;
    RETURN result;
END $$;

-- Extends leases, and gives those that were still held.
CREATE FUNCTION offhand.renew(seqs bigint[], leases bigint[], ttl interval) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    held bigint[];
BEGIN
    WITH renewed AS (
        UPDATE offhand.call SET leased_until = statement_timestamp() + ttl WHERE seq = ANY (seqs) AND lease = ANY (leases)
        RETURNING lease
    ) SELECT array_agg(lease) INTO held FROM renewed;
    RETURN held;
END $$;

-- One turn of a worker's loop. Without a cursor, it looks at the whole queue.
CREATE PROCEDURE offhand.step(
    q text, done_seqs bigint[], done_leases bigint[], moves text, answered_seqs bigint[], replies text,
    keep_replies interval, announce boolean, renew_seqs bigint[], renew_leases bigint[], want integer,
    lendable integer, want_solo integer, token bigint, ttl interval, after_due timestamptz, after_seq_number bigint,
    OUT renewed bigint[], OUT superseded bigint[],
    OUT seqs bigint[], OUT dues timestamptz[], OUT ids uuid[], OUT reply_tos uuid[],
    OUT versions bigint[], OUT attempts integer[], OUT retries integer[], OUT deferrals integer[], OUT losses integer[],
    OUT lanes text[], OUT keys text[], OUT tasks text[], OUT bodies text[]
) LANGUAGE plpgsql AS $$
DECLARE
    c offhand.claimed;
BEGIN
    -- Promoting needs a new snapshot for each statement, whatever the database's default is.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;
    IF cardinality(renew_seqs) > 0 THEN
        renewed := offhand.renew(renew_seqs, renew_leases, ttl);
        -- A lease must not run out because the rest waits for a lock.
        COMMIT AND CHAIN;
    END IF;
    superseded := offhand.settle(
        q, done_seqs, done_leases, moves::json, answered_seqs, replies::json, keep_replies, announce, after_due IS NULL);
    c := offhand.claim(q, want, lendable, want_solo, token, ttl, coalesce(after_due, '-infinity'), after_seq_number);
    seqs := c.seqs; dues := c.dues; ids := c.ids; reply_tos := c.reply_tos; versions := c.versions;
    attempts := c.attempts; retries := c.retries; deferrals := c.deferrals; losses := c.losses;
    lanes := c.lanes; keys := c.keys; tasks := c.tasks; bodies := c.bodies;
    -- The rows are sent after this, so a worker that stops reading holds no lock.
    COMMIT;
END $$;

-- The state of a schedule, on the server's clock. Its run has the key `run_key`.
CREATE FUNCTION offhand.read_schedule(
    q text, name text, run_key text,
    OUT clock timestamptz, OUT trigger text, OUT next_run timestamptz, OUT revision bigint, OUT is_running boolean
) LANGUAGE plpgsql AS $$
BEGIN
    SELECT clock_timestamp(), s.trigger, s.next_run, coalesce(s.revision, 0),
           EXISTS (SELECT FROM offhand.call WHERE turn = 'first' AND queue = q AND key = run_key)
           OR EXISTS (SELECT FROM offhand.call WHERE turn = 'behind' AND queue = q AND key = run_key)
    INTO clock, trigger, next_run, revision, is_running
    FROM (SELECT) one LEFT JOIN offhand.schedule s ON s.queue = q AND s.task = name;
END $$;

-- Sets a schedule's next time, unless another process has been faster. With a `run_id`, it also stores a run.
CREATE FUNCTION offhand.advance_schedule(
    q text, name text, run_key text, new_trigger text, new_next_run timestamptz, seen_revision bigint,
    run_id uuid, run_version bigint
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO offhand.schedule AS s VALUES (q, name, new_trigger, new_next_run, seen_revision + 1, now())
    ON CONFLICT (queue, task) DO UPDATE
    SET trigger = excluded.trigger, next_run = excluded.next_run, revision = excluded.revision, changed_at = now()
    WHERE s.revision = seen_revision;
    IF FOUND AND run_id IS NOT NULL THEN
        PERFORM offhand.put(q, ARRAY[run_id], ARRAY[name], ARRAY[run_version], ARRAY[run_key], ARRAY['{}']);
    END IF;
EXCEPTION WHEN serialization_failure THEN
    -- Above READ COMMITTED, this is how the slower process learns of the faster one.
    RETURN;
END $$;

-- Deletes what processes have left behind that never came back.
CREATE FUNCTION offhand.tidy() RETURNS void LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock(1868981866, 0) THEN RETURN; END IF;
    DELETE FROM offhand.reply WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM offhand.reply WHERE expires_at < now() LIMIT 500000 FOR UPDATE SKIP LOCKED));
    DELETE FROM offhand.caller WHERE stored_at < now() - interval '7 days';
    DELETE FROM offhand.schedule WHERE greatest(next_run, changed_at) < now() - interval '1 year';
END $$;

DO $$
DECLARE
    name text;
BEGIN
    -- Vacuum by the count of dead rows, at full speed, and without the truncation that locks the table.
    FOREACH name IN ARRAY ARRAY['call', 'hint', 'reply'] LOOP
        EXECUTE format(
            'ALTER TABLE offhand.%I SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, '
            'autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off)', name);
    END LOOP;
    -- A queue's statistics are always wrong, so these must stay on the indexes. They also stop waiting
    -- for a lock before their client does, or each of its attempts would leave a connection behind.
    FOREACH name IN ARRAY
        ARRAY['count_waiting', 'take_replies', 'settle', 'claim', 'renew', 'read_schedule', 'advance_schedule']
    LOOP
        EXECUTE format(
            'ALTER FUNCTION offhand.%I SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off '
            'SET plan_cache_mode = force_generic_plan SET lock_timeout = ''5s''', name);
    END LOOP;
END $$;
