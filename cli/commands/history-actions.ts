import { writeFile } from 'node:fs/promises';
import type * as z from 'zod';
import { complianceReportOf } from '../../shared/app/history/report/compliance-report.ts';
import { type EventFilter, listEvents } from '../../shared/app/history/report/list.ts';
import { pageOf } from '../../shared/app/history/report/page.ts';
import { count } from '../../shared/app/history/report/wording.ts';
import { fingerprintOf, pemOf, type publicKeySchema } from '../../shared/app/history/storage/signer.ts';
import { SEALED_WITHIN } from '../../shared/app/history/verify/check-digests.ts';
import type { HistorySelection } from '../../shared/app/history/verify/selection.ts';
import { type Verified, type VerifyOptions, verifyHistory } from '../../shared/app/history/verify/verify.ts';
import { InputError } from '../../shared/base/errors.ts';
import { listed } from '../../shared/base/text.ts';
import { readableTime, seconds } from '../../shared/base/time.ts';
import { FLEET_CHAIN } from '../../shared/core/history/entry.ts';
import { fileError } from '../../shared/io/files/paths.ts';
import { type HistoryLocationOptions, openHistory } from '../options/history-location.ts';
import { complianceReportText, EVENT_LAYOUTS, verificationText } from '../output/history-text.ts';
import { EXIT, type Format, jsonText, type Terminal, warner } from '../output/terminal.ts';

const PROGRESS_EVERY = { items: 5000, time: seconds(3) };

type Options = HistoryLocationOptions & HistorySelection & { format: Format };

function checkPeriod({ since, until }: HistorySelection): void {
  if (since !== undefined && until !== undefined && since > until)
    throw new InputError(`--since ${readableTime(since)} is after --until ${readableTime(until)}`);
}

/** Prints no progress for a small history. */
function progressOn(terminal: Terminal): VerifyOptions['progress'] {
  let saidAt = Date.now();
  return (what, done, total) => {
    const step = Math.max(PROGRESS_EVERY.items, Math.ceil(total / 20));
    if (done % step !== 0 && Date.now() - saidAt < PROGRESS_EVERY.time) return;
    saidAt = Date.now();
    terminal.err(`karpwatch: verified ${count(done)} of ${count(total)} ${what}\n`);
  };
}

/** How new a digest there should be by now, for a period that may not be over. */
function dueDigest(until: number | undefined, live: boolean, now: number): number | undefined {
  if (live) return Math.min(until ?? now, now - SEALED_WITHIN);
  return until !== undefined && until <= now ? until : undefined;
}

/** With `strict`, --until must be reached even if it is not yet time for that digest. */
async function verified(options: Options, terminal: Terminal, { strict }: { strict: boolean }): Promise<Verified> {
  checkPeriod(options);
  const [{ objectStore, publicKey, live }, now] = [await openHistory(options), Date.now()];
  const until = options.until ?? (live ? now : undefined);
  const result = await verifyHistory({
    objectStore,
    publicKey: await publicKey(),
    selection: { ...options, until },
    mustReach: strict && options.until !== undefined ? options.until : dueDigest(until, live, now),
    now,
    progress: progressOn(terminal),
  });
  // A mistyped name must not look like a cluster with a clean history.
  if ((options.cluster || options.account) && result.timelines.every(({ chain }) => chain === FLEET_CHAIN))
    throw new InputError(`the history has no ${scopeOf(options)}`);
  return result;
}

const scopeOf = ({ cluster, account }: HistorySelection): string | undefined =>
  [cluster ? `cluster ${listed(cluster)}` : account && 'cluster', account && `account ${listed(account)}`]
    .filter(Boolean)
    .join(' in ') || undefined;

export async function verify(options: Options & { failOn: 'tampering' | 'gaps' }, terminal: Terminal): Promise<number> {
  const { verification } = await verified(options, terminal, { strict: true });
  terminal.out(options.format === 'json' ? jsonText(verification) : verificationText(verification));
  const fails =
    !verification.intact || (options.failOn === 'gaps' && verification.gaps.length + verification.lapses.length > 0);
  return fails ? EXIT.faultFound : EXIT.clean;
}

export async function report(options: Options & { output: string }, terminal: Terminal): Promise<void> {
  const { output, format } = options;
  if (output === '-' && format === 'json')
    throw new InputError('--output - and --format json both need standard output');
  const compliance = complianceReportOf(await verified(options, terminal, { strict: false }));
  const page = pageOf(compliance, Date.now(), scopeOf(options));
  if (!compliance.verification.intact) warner(terminal)('the history is not intact; the page says where');
  if (output === '-') return terminal.out(page);
  await writeFile(output, page).catch((error) => Promise.reject(fileError('write', output, error)));
  terminal.out(format === 'json' ? jsonText(compliance) : complianceReportText(compliance, output));
}

export async function list(
  options: HistoryLocationOptions & EventFilter & { format: keyof typeof EVENT_LAYOUTS },
  terminal: Terminal,
): Promise<void> {
  checkPeriod(options);
  const [{ objectStore }, layout] = [await openHistory(options), EVENT_LAYOUTS[options.format]];
  let started = false;
  for await (const events of listEvents(objectStore, options, warner(terminal))) {
    if (events.length === 0) continue;
    terminal.out((started ? layout.between : layout.start) + layout.rows(events));
    started = true;
  }
  terminal.out(started ? layout.end : layout.none);
}

export async function key(options: HistoryLocationOptions & { format: Format }, terminal: Terminal): Promise<void> {
  const publicKey = await (await openHistory(options)).publicKey();
  const result: z.infer<typeof publicKeySchema> = {
    schemaVersion: 1,
    keyFingerprint: fingerprintOf(publicKey),
    publicKey: pemOf(publicKey),
  };
  terminal.out(options.format === 'json' ? jsonText(result) : result.publicKey);
}
