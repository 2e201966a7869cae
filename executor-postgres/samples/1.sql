-- Rows of schema version 1 in every state, from `pg_dump --data-only --column-inserts`. A test loads them over
-- schema/1.sql and finishes the calls, so this file never changes: a later version adds one of its own.
--
-- The tasks are those of tests/brokers/src/bin/node. By the `key` in their arguments, the calls are:
--
--     0 ready          3 delayed     6 a dead letter         10 first in its line, and leased    13 delayed, with a key
--     1 leased         4 nested      7 done, with a reply    11 and 12 behind it                 14 only hinted at
--     2 in a pause     5 solo
--
-- The library wrote the rows. Calls 4 and 5 were then moved to their lanes with SQL.

INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (7, '2027-01-04 15:38:17.058244+00', '2027-01-04 15:38:17.058244+00', NULL, NULL, NULL, 1, 'cc2b3097-828d-4d25-9539-e57f909b7615', 'a3104697-5959-482c-9d4a-3554724eb360', 0, 0, 0, 0, 'nested', NULL, 'offhand.jobs', NULL, 'work', '{"key":4,"plan":"Return"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (8, '2027-01-04 15:38:17.108958+00', '2027-01-04 15:38:17.108958+00', NULL, NULL, NULL, 1, 'e295b2b6-2df0-4dd9-9aca-98fbef01fa3e', 'a3104697-5959-482c-9d4a-3554724eb360', 2, 0, 0, 0, 'solo', NULL, 'offhand.jobs', NULL, 'work', '{"key":5,"plan":"Return"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (9, '2027-01-04 15:38:17.999136+00', '2027-01-04 15:38:18.003991+00', -5257955267253929145, '2027-01-04 15:38:48.004019+00', NULL, 1, '36e552cb-1485-4a15-9752-67ceabf5b20c', 'bf637e6a-25fa-403c-bf00-1940aab5174e', 1, 0, 0, 0, 'work', 'first', 'offhand.keyed', 'order 17', 'in-line', '{"key":10,"plan":"WaitAtGate","line":"order 17"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (10, '2027-01-04 15:38:18.080103+00', NULL, NULL, NULL, NULL, 1, 'aceb9e15-2a70-4890-9db6-8de35c299656', 'bf637e6a-25fa-403c-bf00-1940aab5174e', 0, 0, 0, 0, 'work', 'behind', 'offhand.keyed', 'order 17', 'in-line', '{"key":11,"plan":"Return","line":"order 17"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (2, '2027-01-04 15:38:15.742931+00', '2027-01-04 16:38:15.770756+00', NULL, NULL, NULL, 1, 'ba7532da-a9cb-4992-9157-e76483662055', 'a3104697-5959-482c-9d4a-3554724eb360', 1, 1, 0, 0, 'work', NULL, 'offhand.jobs', NULL, 'work', '{"key":2,"plan":{"FailBefore":2}}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (3, '2027-01-04 15:38:15.855842+00', '2027-01-04 15:38:15.855842+00', -4712564625547296347, '2027-01-04 15:38:45.861108+00', NULL, 1, 'b3a7c6e6-315c-4f25-99b6-529fdae4aecc', 'a3104697-5959-482c-9d4a-3554724eb360', 1, 0, 0, 0, 'work', NULL, 'offhand.jobs', NULL, 'work', '{"key":1,"plan":"WaitAtGate"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (5, '2027-01-04 15:38:16.960304+00', '2027-01-04 15:38:16.960304+00', NULL, NULL, NULL, 1, '1b13a995-dae7-4d94-a4b4-71c6d46910d6', 'a3104697-5959-482c-9d4a-3554724eb360', 0, 0, 0, 0, 'work', NULL, 'offhand.jobs', NULL, 'work', '{"key":0,"plan":"Return"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (6, '2027-01-04 16:38:17.008028+00', '2027-01-04 16:38:17.008028+00', NULL, NULL, NULL, 1, '0bfc7d77-3af1-4fa7-ac0e-b21ddc1ef02e', 'a3104697-5959-482c-9d4a-3554724eb360', 0, 0, 0, 0, 'work', NULL, 'offhand.jobs', NULL, 'work', '{"key":3,"plan":"Return"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (11, '2027-01-04 15:38:18.125684+00', NULL, NULL, NULL, NULL, 1, 'b2012240-364b-4217-9266-9b34ee19590c', 'bf637e6a-25fa-403c-bf00-1940aab5174e', 0, 0, 0, 0, 'work', 'behind', 'offhand.keyed', 'order 17', 'in-line', '{"key":12,"plan":"Return","line":"order 17"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (12, '2027-01-04 16:38:18.176415+00', NULL, NULL, NULL, NULL, 1, '37845cba-25da-4d45-886a-1fb6daa68b9b', 'bf637e6a-25fa-403c-bf00-1940aab5174e', 0, 0, 0, 0, 'work', 'delayed', 'offhand.keyed', 'order 17', 'in-line', '{"key":13,"plan":"Return","line":"order 17"}');
INSERT INTO offhand.call (seq, ready_at, due, lease, leased_until, after_seq, version, id, reply_to, attempts, retries, deferrals, losses, lane, turn, queue, key, task, body) OVERRIDING SYSTEM VALUE
    VALUES (13, '2027-01-04 15:38:18.22673+00', NULL, NULL, NULL, NULL, 1, '44841390-1e25-4218-b180-aeb970f4b469', 'bf637e6a-25fa-403c-bf00-1940aab5174e', 0, 0, 0, 0, 'work', 'behind', 'offhand.keyed', 'Ann''s "é"', 'in-line', '{"key":14,"plan":"Return","line":"Ann''s \"é\""}');

INSERT INTO offhand.caller (id, batch, stored_at)
    VALUES ('a3104697-5959-482c-9d4a-3554724eb360', 8, '2027-01-04 15:38:17.108885+00');
INSERT INTO offhand.caller (id, batch, stored_at)
    VALUES ('bf637e6a-25fa-403c-bf00-1940aab5174e', 5, '2027-01-04 15:38:18.22662+00');

INSERT INTO offhand.dead_letter (seq, failed_at, id, queue, task, version, key, attempts, reason, body) OVERRIDING SYSTEM VALUE
    VALUES (1, '2027-01-04 15:38:15.617953+00', 'a7540560-d925-405b-a710-caf89f929138', 'offhand.jobs', 'work', 1, NULL, 1, 'the task panicked: the gate is shut', '{"key":6,"plan":"PanicUntilGate"}');

INSERT INTO offhand.hint (queue, key)
    VALUES ('offhand.keyed', 'order 17');
INSERT INTO offhand.hint (queue, key)
    VALUES ('offhand.keyed', 'order 17');
INSERT INTO offhand.hint (queue, key)
    VALUES ('offhand.keyed', 'order 17');
INSERT INTO offhand.hint (queue, key)
    VALUES ('offhand.keyed', 'Ann''s "é"');

INSERT INTO offhand.reply (caller, call, expires_at, outcome, body)
    VALUES ('a3104697-5959-482c-9d4a-3554724eb360', '6a390a1c-d69a-4b47-b8f4-b7c106f31a33', '2027-01-04 16:08:17.494591+00', 'returned', '{"Ok":"7"}');

INSERT INTO offhand.schedule (queue, task, trigger, next_run, revision, changed_at)
    VALUES ('offhand.keyed', 'tick', 'cron 0 0 0 * * * (UTC)', '2027-01-05 00:00:00+00', 1, '2027-01-04 15:38:17.899214+00');

SELECT pg_catalog.setval('offhand.call_seq_seq', 13, true);
SELECT pg_catalog.setval('offhand.dead_letter_seq_seq', 1, true);
