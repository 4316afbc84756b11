/** Runs first in each worker thread and forked process of a room. */
import { getEnvironmentData } from 'node:worker_threads'
import { LINK_KEY, reachThrough } from './network.ts'

const link = new URL(import.meta.url).searchParams.get('link') ?? getEnvironmentData(LINK_KEY)
if (typeof link === 'string') reachThrough(link)
