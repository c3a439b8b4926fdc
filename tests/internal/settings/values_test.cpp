#include "settings/values.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "base/bits.hpp"

namespace arena::values {
namespace {

TEST(Values, SizesAreReadAsPeopleTypeThem) {
  for (const char* text : {"1572864", "1536k", "1.5M", " 1.50 MiB\r\n", "1536 KB", "1572864 Bytes", "001.5mb"}) {
    EXPECT_EQ(parse_size(text), 1536 * kKiB) << text;
  }
  EXPECT_EQ(parse_size("18446744073709551615"), UINT64_MAX);
}

TEST(Values, SizesAreReadAsKubernetesWritesThem) {
  for (const char* text : {"536870912", "524288Ki", "512Mi", "0.5Gi", ".5Gi", "5.36870912e8", "536870.912E+3"}) {
    EXPECT_EQ(parse_size(text), 512 * kMiB) << text;
  }
  EXPECT_EQ(parse_size("129e6"), 129'000'000U);
  EXPECT_EQ(parse_size("2Ti"), bit(41));
  EXPECT_EQ(parse_size("2Pi"), bit(51));
  EXPECT_EQ(parse_size("2Ei"), bit(61));
}

TEST(Values, WhatIsNoSizeIsRefused) {
  for (const char* text : {"", " ", "M", "-1", "1.5", "1,5M", "1e19", "1e-3", "1e3M", "e6", ".M", "1i", "16Ei", "0x10",
                           "1 2", "1MM", "5s", "16777216T", "18446744073709551616"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Values, DurationsAreInMilliseconds) {
  for (const char* text : {"90000", "90000ms", "90 S", "1.5min", "1.5m", "0.025 hours"}) {
    EXPECT_EQ(parse_duration(text), 90'000U) << text;
  }
  EXPECT_EQ(parse_duration("3 days"), std::nullopt);
}

TEST(Values, SwitchesTakeTheUsualWords) {
  for (const char* text : {"on", "1", "TRUE", " Yes\n"}) EXPECT_EQ(parse_switch(text), true) << text;
  for (const char* text : {"Off", "0", "false", "NO", "Never"}) EXPECT_EQ(parse_switch(text), false) << text;
  for (const char* text : {"", "2", "o", "on 1"}) EXPECT_EQ(parse_switch(text), std::nullopt) << text;
}

TEST(Values, OnlySignalsThatAreSafeToCatchAreAccepted) {
  for (const std::string& text : {std::string("usr2"), std::string(" SIGUSR2 "), std::to_string(SIGUSR2)}) {
    EXPECT_EQ(parse_signal(text), SIGUSR2) << text;
  }
  EXPECT_EQ(parse_signal(std::to_string(SIGRTMIN)), SIGRTMIN);
  for (const char* text : {"KILL", "9", "SEGV", "11", "0", "32", "SIG", "4294967308"}) {
    EXPECT_EQ(parse_signal(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace arena::values
