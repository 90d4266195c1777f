import { execFileSync } from 'node:child_process';
import { ROOT } from '../build/functions.ts';

/** Where a git remote's own site shows the docs folder, for the two hosts whose layout is known. */
export function docsUrlOf(remote: string): string | undefined {
  // What stands before the @ may be a token, and is dropped.
  const [, host, path] =
    /^(?:\w+:\/\/)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?\/?$/.exec(remote.trim()) ?? [];
  return host && `https://${host}/${path}/${host === 'gitlab.com' ? '-/' : ''}blob/HEAD/docs`;
}

export function checkoutDocsUrl(): string | undefined {
  try {
    return docsUrlOf(
      execFileSync('git', ['remote', 'get-url', 'origin'], { cwd: ROOT, encoding: 'utf8', stdio: 'pipe' }),
    );
  } catch {
    return undefined;
  }
}
