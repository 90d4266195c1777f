import { expect, test } from 'vitest';
import { restoreUnread } from '../../../shared/core/model/read.ts';

test.for([
  ['HTTP 500: conversion webhook for karpenter.sh/v1beta1 failed', 'http-error'],
  ['the reply is larger than 64 MB', undefined],
])('a saved or relayed failure "%s" gets the code %s', ([detail, code]) => {
  expect(restoreUnread('failed', detail).code).toBe(code);
});
