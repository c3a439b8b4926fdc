# shellcheck shell=bash

# seconds_in DURATION prints the seconds in "90", "90s", "30 min", "1.5H" and the like, from one second to 30 days.
seconds_in() {
  local text=${1,,} unit seconds=0
  text=${text//[[:space:]]/}
  if [[ $text =~ ^([0-9]{1,7}(\.[0-9]+)?)(|s|secs?|seconds?|m|mins?|minutes?|h|hours?)$ ]]; then
    case ${BASH_REMATCH[3]} in
      h*) unit=3600 ;;
      m*) unit=60 ;;
      *) unit=1 ;;
    esac
    seconds=$(LC_ALL=C awk "BEGIN { printf \"%.0f\", ${BASH_REMATCH[1]} * $unit }")
  fi
  if ((seconds < 1 || seconds > 30 * 24 * 3600)); then
    echo "'$1' is not a duration from one second to 30 days, such as 90s, 30m or 2h" >&2
    return 2
  fi
  echo "$seconds"
}
