<?php
// What PHP sites spend their allocations on: arrays, JSON, Unicode text and a DOM. Argument: the number of records.
const RECORDS_PER_PAGE = 2000;

function make_record(int $number): array {
    $name = mb_convert_case('üser ' . $number * 7919 % 10007, MB_CASE_TITLE);
    $tags = array_map(fn(int $tag) => "tag$tag", range(0, $number % 9));
    return ['id' => $number, 'name' => Normalizer::normalize($name, Normalizer::FORM_D), 'tags' => $tags];
}

function render_page(int $first, int $count): int {
    $records = json_decode(json_encode(array_map('make_record', range($first, $first + $count - 1))), true);
    $names = array_column($records, 'name');
    (new Collator('de_DE'))->asort($names);

    $page = new DOMDocument();
    $list = $page->appendChild($page->createElement('ul'));
    foreach ($names as $index => $name) {
        $item = $list->appendChild($page->createElement('li', $name));
        $item->setAttribute('class', implode(' ', $records[$index]['tags']));
    }
    $text = $page->saveXML();
    return crc32($text) + count(simplexml_load_string($text)->xpath('//li[contains(@class, "tag5")]'));
}

$total = (int) $argv[1];
$sum = 0;
for ($first = 0; $first < $total; $first += RECORDS_PER_PAGE) {
    $sum += render_page($first, min(RECORDS_PER_PAGE, $total - $first));
}
echo $sum, "\n";
