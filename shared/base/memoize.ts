const MAX_REMEMBERED = 1000;

/** Caches a function's results for recently seen texts. */
export function memoize<T extends object>(read: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    let result = known.get(text);
    if (result === undefined) {
      if (known.size >= MAX_REMEMBERED) known.clear();
      // A copy, since V8 keeps a whole line in memory for as long as any part of it.
      const copy = ` ${text}`.slice(1);
      result = read(copy);
      known.set(copy, result);
    }
    return result;
  };
}

/** Computes a value once for each list of objects, however many subjects ask for it. */
export function memoizePerList<T, Result extends object>(derive: (list: T[]) => Result): (list: T[]) => Result {
  const known = new WeakMap<T[], Result>();
  return (list) => {
    const result = known.get(list) ?? derive(list);
    known.set(list, result);
    return result;
  };
}
