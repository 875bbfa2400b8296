// Requests to the service.

const [READ_MS, CHANGE_MS] = [10_000, 60_000];

/** The service's answer to a request that failed. `status` is 0 if none came. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(method, path, { query = {}, body, key, as = "json", isSlow } = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)));
  let response, text;
  try {
    response = await fetch(`/api${path}${search && "?"}${search}`, {
      method,
      body: body && JSON.stringify(body),
      headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
      signal: as === "blob" || isSlow ? null : AbortSignal.timeout(method === "GET" ? READ_MS : CHANGE_MS),
    });
    if (response.ok) return await response[as]();
    text = await response.json().then((error) => error.detail, () => "");
  } catch {
    const doubt = method === "GET" ? "" : " That may not have been done.";
    throw new Refusal(0, `The service cannot be reached.${doubt}`);
  }
  throw new Refusal(response.status, text || `The service answered with status ${response.status}.`);
}

export const get = (path, query) => request("GET", path, { query });
