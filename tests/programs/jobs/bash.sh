# shellcheck shell=bash
# Arrays, long strings, subshells and pipelines.
"$@" bash <<'END'
declare -A squares
for ((i = 0; i < 3000; i++)); do squares[key$i]=$((i * i)) && text+="word$i "; done
for ((i = 0; i < 3000; i += 2)); do unset "squares[key$i]"; done
for i in {1..20}; do echo "$(echo "${text:i*100:30}" | tr a-z A-Z)"; done
echo "${#squares[@]} ${squares[key2999]} ${#text}"
END
