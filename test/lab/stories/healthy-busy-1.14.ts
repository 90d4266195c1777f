import { busyHalfHour } from '../busy-half-hour.ts';

export const story = {
  release: '1.14.0',
  cause: 'Nothing is wrong. The cluster is busy.',
  workday: busyHalfHour,
};
