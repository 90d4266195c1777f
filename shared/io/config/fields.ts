/** The kinds of value that several settings take. */
import * as z from 'zod';

/** One value, or a list of them. Reports the item's own error, not "expected an array". */
export const oneOrMore = <T>(item: z.ZodType<T>) =>
  z.union([item.transform((one) => [one]), z.array(item).min(1)], {
    error: ({ input }) =>
      [input].flat().flatMap((one) => item.safeParse(one).error?.issues ?? [])[0]?.message ?? 'expected at least one',
  });

/** YAML reads an unquoted account id as a number, and drops its leading zeros. */
export const accountId = z
  .union([z.string(), z.int().transform((id) => String(id).padStart(12, '0'))])
  .pipe(z.string().regex(/^\d{12}$/, 'expected an account id of 12 digits'));

export const namePatterns = oneOrMore(z.string().min(1));

/** YAML reads an unquoted tag value such as true or 1 as a boolean or a number. */
export const tagPatterns = z.record(
  z.string(),
  oneOrMore(z.union([z.string(), z.number(), z.boolean()]).transform(String)),
);
