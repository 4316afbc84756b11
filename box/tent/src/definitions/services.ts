/** Describes services. No message quotes a URL or a header's value, which may hold a key. */
import { codes } from '../codes.ts'
import { type Part, shown } from './part.ts'

const MAX_HEADERS = 30
const MAX_URL_LENGTH = 2000
const MAX_VALUE_LENGTH = 4096
const HEADER_NAME = /^[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}$/
/** Those that orchestrator/engine/outside/requests.py would refuse at each call. */
const REFUSED_HEADERS = new Set(
  `connection content-length expect forwarded host http2-settings if-range keep-alive
  proxy-authorization proxy-connection range request-range te trailer transfer-encoding upgrade
  x-forwarded-host x-original-url x-rewrite-url`.split(/\s+/),
)
const BAD_SECRET = /\{\{secret:(?![A-Za-z_][A-Za-z0-9_]{0,127}\}\})/
const USE_SECRET = "Put a key in a header, as in { Authorization: `Bearer ${secret('KEY')}` }."

export function describeService(part: Part): object | undefined {
  if (!part.hasOptions(['url', 'headers'], "{ url: 'https://api.example.com/v1' }"))
    return undefined
  const headers = part.at('headers')
  return {
    url: describeUrl(part.at('url')),
    headers: headers.isGiven ? describeHeaders(headers, part) : {},
  }
}

function describeUrl(part: Part): string | undefined {
  const url = part.value
  const whole = "Give a whole address, as in 'https://api.example.com/v1'."
  const wrong = (predicate: string, fix: string) => part.report(codes.badService, predicate, fix)
  if (typeof url !== 'string') return part.shouldBe('a text', whole, codes.badService)
  if (url.includes('{{secret:')) return wrong('holds a secret', USE_SECRET)
  if (!/^https?:\/\/[^/]/.test(url))
    return wrong('does not start with https:// or http:// and a host', whole)
  if (/^\w+:\/\/[^/?#]*@/.test(url)) return wrong('holds a user name or a password', USE_SECRET)
  if (/[?#]/.test(url))
    return wrong(
      'has a query or a fragment',
      `Give a query to "fetch", with its path. ${USE_SECRET}`,
    )
  if (/[^!-~]|\\/.test(url)) {
    const fix = 'Percent-encode it in the path. Write a host in its xn-- form.'
    return wrong('holds a space, a backslash or a character beyond ASCII', fix)
  }
  if (!URL.canParse(url) || new URL(url).port === '0' || new URL(url).host.includes('*'))
    return wrong('has no valid host or port', whole)
  part.atMost(MAX_URL_LENGTH, url.length, 'characters', 'Give the rest to "fetch", as its path.')
  return url
}

function describeHeaders(part: Part, service: Part): object {
  const names = part.keys(USE_SECRET) ?? []
  part.atMost(MAX_HEADERS, names.length, 'headers', 'Give those without a secret to "fetch".')
  const seen = new Set<string>()
  const described = names.map((name) => {
    const header = part.at(name, `the header ${shown(name)} of ${service.subject}`)
    const wrong = (predicate: string, fix: string) =>
      header.report(codes.badService, predicate, fix)
    if (!HEADER_NAME.test(name))
      wrong('has a name that no header can have', 'Use up to 100 letters, digits and dashes.')
    else if (REFUSED_HEADERS.has(name.toLowerCase().replaceAll('_', '-')))
      wrong('is one that no project can set', 'Take it out.')
    else if (seen.has(name.toLowerCase()))
      wrong('is there twice, in other letter case', 'Keep one.')
    seen.add(name.toLowerCase())
    return [name, describeValue(header)]
  })
  return Object.fromEntries(described)
}

function describeValue(part: Part): string | undefined {
  const { value } = part
  const wrong = (predicate: string, fix: string) => part.report(codes.badService, predicate, fix)
  if (value === undefined || (typeof value === 'string' && /(?:^| )undefined$/.test(value)))
    return wrong(
      'holds undefined',
      `The values of "env set" are not known to a build. ${USE_SECRET}`,
    )
  if (typeof value !== 'string') return part.shouldBe('a text', USE_SECRET, codes.badService)
  if (BAD_SECRET.test(value)) {
    const fix =
      "Use up to 128 letters, digits and _, with no digit first, as in secret('STRIPE_KEY')."
    return wrong('names a secret by a name that none can have', fix)
  }
  if (/[^ -~]/.test(value))
    return wrong('holds a line break or a character beyond ASCII', 'Take it out, or encode it.')
  part.atMost(MAX_VALUE_LENGTH, value.length, 'characters', 'Keep the value in a secret.')
  return value
}
