/** What a schema keeps of an object, as plain data. A relay is sent this, so it can supply fields newer than itself. */
import * as z from 'zod';
import { isRecord } from '../../base/json.ts';

/** Describes a value, or each item of a list. With none of these, all of it is kept. */
export interface FieldSelection {
  keys?: Record<string, FieldSelection>;
  /** Of a map, what is kept under every key. */
  values?: FieldSelection;
  /** A regular expression for the keys of a map, the items of a list (or their `name`), or the part of a text. */
  only?: string;
}

export const fieldSelectionSchema: z.ZodType<FieldSelection> = z.lazy(() =>
  z.object({
    keys: z.record(z.string(), fieldSelectionSchema).optional(),
    values: fieldSelectionSchema.optional(),
    only: z.string().optional(),
  }),
);

const allowLists = z.registry<{ only: string }>();

/** A map, list or text that loses all but what is allowed, before it is parsed. */
export function allowing<T>(allowed: RegExp, schema: z.ZodType<T>) {
  const filtered = z
    .unknown()
    .optional()
    .transform((value) => allowedIn(value, allowed))
    .pipe(schema);
  allowLists.add(filtered, { only: allowed.source });
  return filtered;
}

function allowedIn(value: unknown, allowed: RegExp): unknown {
  if (typeof value === 'string') return allowed.exec(value)?.[0];
  if (Array.isArray(value)) return value.filter((item) => allowed.test(String(isRecord(item) ? item.name : item)));
  return isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => allowed.test(key))) : value;
}

export function fieldsOf(schema: z.core.$ZodType): FieldSelection {
  if (schema instanceof z.ZodPipe) {
    const allowList = allowLists.get(schema);
    return allowList ? { ...fieldsOf(schema.out), ...allowList } : fieldsOf(schema.in);
  }
  if (schema instanceof z.ZodObject)
    return { keys: Object.fromEntries(Object.entries(schema.shape).map(([key, inner]) => [key, fieldsOf(inner)])) };
  if (schema instanceof z.ZodRecord) {
    const values = fieldsOf(schema.valueType);
    return Object.keys(values).length > 0 ? { values } : {};
  }
  // Lists, and wrappers such as optional and default.
  return 'unwrap' in schema && typeof schema.unwrap === 'function' ? fieldsOf(schema.unwrap()) : {};
}

/** Returns a function that cuts a value down to `fields`. What it leaves parses just as the whole would. */
export function fieldPicker({ keys, values, only }: FieldSelection): (value: unknown) => unknown {
  const allowed = only === undefined ? undefined : new RegExp(only);
  const inner = keys && Object.entries(keys).map(([key, fields]) => [key, fieldPicker(fields)] as const);
  const pickValue = values && fieldPicker(values);

  function pick(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(pick);
    if (!isRecord(value)) return value;
    if (pickValue) return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, pickValue(one)]));
    if (!inner) return value;
    return Object.fromEntries(
      inner.filter(([key]) => Object.hasOwn(value, key)).map(([key, pickInner]) => [key, pickInner(value[key])]),
    );
  }
  return allowed ? (value) => pick(allowedIn(value, allowed)) : pick;
}
