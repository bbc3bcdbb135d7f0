/** A failure that the caller can act on. Its message names the thing, the cause and the remedy. */
export class EyefulError extends Error {
  override name = "EyefulError";
  /** The HTTP status, if the service answered. */
  readonly status?: number;
  /** The id under which the service has logged the request. */
  readonly requestId?: string;
  /** The seconds that the service has asked to wait. */
  readonly retryAfter?: number;

  constructor(message: string, { response, ...options }: ErrorOptions & { response?: Response } = {}) {
    super(message, options);
    this.status = response?.status;
    this.requestId = response?.headers.get("X-Request-Id") ?? undefined;
    this.retryAfter = Number(response?.headers.get("Retry-After")) || undefined;
  }
}

/** The service cannot accept what was sent. That request has changed nothing. */
export class InvalidInputError extends EyefulError {
  override name = "InvalidInputError";
}

/** The key or token is missing, wrong, expired, or does not allow the call. */
export class RefusedError extends EyefulError {
  override name = "RefusedError";
}

/** The call names an image or a session that does not exist. */
export class NotFoundError extends EyefulError {
  override name = "NotFoundError";
}

/** The service is away or busy. The same call can succeed later. */
export class UnavailableError extends EyefulError {
  override name = "UnavailableError";
}

const KINDS: Record<number, typeof EyefulError> = {
  401: RefusedError,
  403: RefusedError,
  404: NotFoundError,
  408: UnavailableError,
  429: UnavailableError,
};

/** The error that a response reports. A proxy's own has no `detail`. */
export async function errorOf(response: Response): Promise<EyefulError> {
  const problem = await response.json().catch(() => null);
  const Kind = KINDS[response.status] ?? (response.status >= 500 ? UnavailableError : InvalidInputError);
  const unexplained = `HTTP ${response.status} with no cause; check that the address is an Eyeful service's`;
  return new Kind(problem?.detail ?? unexplained, { response });
}
