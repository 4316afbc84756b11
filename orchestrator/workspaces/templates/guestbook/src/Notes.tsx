import { useSyncExternalStore } from 'react'
import { watch } from 'tent/client'

// Asks the query `latest` again whenever a note is added, by anyone.
const latest = watch('latest')
const when = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' })

export function Notes() {
  const { value: notes, error, loading } = useSyncExternalStore(latest.subscribe, latest.get)

  return (
    <section aria-label="Notes">
      {error && <p role="alert">{error.message}</p>}
      {loading && <p className="quiet">Loading…</p>}
      {notes?.length === 0 && <p className="quiet">Nobody has signed yet.</p>}
      <ol id="notes">
        {notes?.map(({ id, body, owner, createdAt }) => (
          <li key={id}>
            <p>{body}</p>
            <strong>{owner}</strong>{' '}
            <time dateTime={createdAt}>{when.format(new Date(createdAt))}</time>
          </li>
        ))}
      </ol>
    </section>
  )
}
