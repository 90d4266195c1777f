import type { Clock } from '../../base/time.ts';
import type { Table } from '../../io/store/table.ts';

export interface DeliveryRun {
  table: Table;
  clock: Clock;
  /** No message is started after this. The rest waits for the next wake-up. */
  deadline: number;
}
