import { type SubmitEvent, useState } from 'react'
import { call } from 'tent/client'

export function SignForm({ name }: { name: string }) {
  const [body, setBody] = useState('')
  const [isSending, setSending] = useState(false)
  const [failure, setFailure] = useState('')

  async function sign(event: SubmitEvent) {
    event.preventDefault()
    setSending(true)
    setFailure('')
    try {
      await call('sign', { body })
      setBody('')
    } catch (error) {
      setFailure((error as Error).message)
    } finally {
      setSending(false)
    }
  }

  return (
    <form className="card" onSubmit={sign}>
      <label htmlFor="body">
        Your note, as <strong>{name}</strong>
      </label>
      <input
        id="body"
        value={body}
        onChange={(event) => setBody(event.target.value)}
        readOnly={isSending}
        maxLength={280}
        placeholder="Say hello"
        autoComplete="off"
        required
      />
      <button type="submit" disabled={isSending}>
        Sign
      </button>
      {failure && <p role="alert">{failure}</p>}
    </form>
  )
}
