/** What reaches beyond a workspace: services and mail. */
import { declaration } from './declared.ts'
import type { Services } from './names.ts'

export interface Service {
  readonly kind: 'service'
  readonly name: string
}

/** An outside API. The engine adds `headers` to each request, with the secrets that they name. */
export function service(
  name: string,
  options: { url: string; headers?: Record<string, string> },
): Service {
  return declaration('service', name, options)
}

/** Stands for a secret in a service's header. No code of the project gets its value. */
export function secret(name: string): string {
  return `{{secret:${typeof name === 'string' ? name : ''}}}`
}

type ServiceRequest = Pick<RequestInit, keyof RequestInit & ('method' | 'headers' | 'body')>

export interface ServiceClient {
  /** `path` is added to the service's `url`. */
  fetch(path: string, options?: ServiceRequest): Promise<Response>
}

export type ServiceClients = { readonly [Name in keyof Services]: ServiceClient }

type Addresses = string | readonly string[]

export interface Letter {
  to: Addresses
  subject: string
  text: string
  html?: string | undefined
  cc?: Addresses | undefined
  bcc?: Addresses | undefined
  replyTo?: Addresses | undefined
}

export interface Mail {
  /** `sent` is false where the letter only went to the workspace's mailbox. */
  send(letter: Letter): Promise<{ id: string; sent: boolean }>
}
