-- What Lua programs spend their allocations on: tables, strings and closures. Argument: the number of records.
local RECORDS_PER_ROUND = 20000

local function make_record(number)
  local tags = {}
  for tag = 1, number % 9 do tags[tag] = "tag" .. tag end
  local name = ("user %d"):format(number * 7919 % 10007)
  return {id = number, name = name, tags = tags, describe = function() return name .. " " .. table.concat(tags, ",") end}
end

local function run_round(first, count)
  local by_name, lines = {}, {}
  for number = first, first + count - 1 do
    local record = make_record(number)
    by_name[record.name] = by_name[record.name] or {}
    table.insert(by_name[record.name], record)
    lines[#lines + 1] = record.describe():upper()
  end
  local words = {}
  for word in table.concat(lines, "\n"):gmatch("%w+") do words[#words + 1] = {word} end
  return #words
end

local total, sum = tonumber(arg[1]), 0
for first = 0, total - 1, RECORDS_PER_ROUND do sum = sum + run_round(first, math.min(RECORDS_PER_ROUND, total - first)) end
print(sum)
