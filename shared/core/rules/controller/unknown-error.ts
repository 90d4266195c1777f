import { redact } from '../../../base/redact.ts';
import { clip } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { safe } from '../../remedies/commands.ts';

const SHAPE_WORDS = 24;

/** The message with its names, numbers and ids left out, so that one failure has one shape. */
function shapeOf(text: string): string {
  const words = redact(text.slice(0, 400))
    .replace(/"[^"]*"|\([^()]*\)|\[[^[\]]*\]|\{[^{}]*\}/g, '0')
    .split(/\s+/, 4 * SHAPE_WORDS)
    .map((word) => (/^[A-Za-z'][A-Za-z']*[,:;.]?$/.test(word) ? word : '…'));
  return words
    .filter((word, index) => word !== '…' || words[index - 1] !== '…')
    .slice(0, SHAPE_WORDS)
    .join(' ');
}

/** A failing reconcile is logged as an error and retried at least every 1,000 seconds, so 30 quiet minutes end it. */
export const unknownError = defineErrorRule({
  id: 'unknown-error',
  summary: 'The controller keeps logging an error that no rule recognizes.',
  confirm: "Search the controller's log for the message.",
  example: 'reconciling widgets, something new went wrong',
  severity: 'info',
  grace: minutes(15),
  quiet: minutes(30),
  subject: 'errors',
  groupBy: 'shape',
  fields: ['shape'],
  signatures: [{ phrase: '', when: ({ level }) => level === 'ERROR' || level === 'FATAL' }],
  fieldsOf: ({ text }) => ({ shape: shapeOf(text) }),

  describe: ({ shape: [shape = ''] = [] }) => ({
    title: `Karpenter keeps logging an error that karpwatch does not know: ${clip(shape, 100)}`,
    cause: 'Unknown. It has lasted 15 minutes or more, and is not a known harmless error.',
    impact: 'Unknown.',
    remedy: [
      safe(
        "Search Karpenter's issues for the message. Then give it a signature in karpwatch.yml: with a severity and a fix, or with ignore: true.",
      ),
    ],
    verify: safe('Check that the next audit no longer lists it as unknown.'),
  }),
});
