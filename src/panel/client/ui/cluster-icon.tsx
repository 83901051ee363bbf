export function ClusterIcon({ size }: { size: number }) {
  return (
    <svg
      width={size}
      height={size}
      viewBox="0 0 16 16"
      fill="none"
      stroke="currentColor"
      strokeWidth="1.3"
      aria-hidden
    >
      <circle cx="8" cy="3.3" r="2.1" />
      <circle cx="3" cy="12.4" r="2.1" />
      <circle cx="13" cy="12.4" r="2.1" />
      <path d="M7 5.2 4 10.5M9 5.2l3 5.3M5.1 12.4h5.8" />
    </svg>
  )
}
