#include "lab/identification/logs/mat_table.h"

#include <matio.h>

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <cmath>
#include <fstream>
#include <memory>

#include "core/error.h"
#include "lab/identification/logs/mat_objects.h"
#include "lab/logs/headings.h"

namespace rigloop {
namespace {

constexpr int kDeepestNesting = 8;

using MatVariable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

size_t ElementsOf(const matvar_t& variable) {
  size_t count = 1;
  for (int i = 0; i < variable.rank; ++i) count *= variable.dims[i];
  return count;
}

bool IsRealArray(const matvar_t& variable) {
  return variable.class_type >= MAT_C_DOUBLE && variable.class_type <= MAT_C_UINT64 &&
         variable.isComplex == 0 && variable.rank > 0 && ElementsOf(variable) > 0;
}

double ElementOf(const matvar_t& variable, size_t index) {
  const auto as = [&]<typename T>(T /*type*/) {
    return static_cast<double>(static_cast<const T*>(variable.data)[index]);
  };
  switch (variable.class_type) {
    case MAT_C_DOUBLE:
      return as(double{});
    case MAT_C_SINGLE:
      return as(float{});
    case MAT_C_INT8:
      return as(int8_t{});
    case MAT_C_UINT8:
      return as(uint8_t{});
    case MAT_C_INT16:
      return as(int16_t{});
    case MAT_C_UINT16:
      return as(uint16_t{});
    case MAT_C_INT32:
      return as(int32_t{});
    case MAT_C_UINT32:
      return as(uint32_t{});
    case MAT_C_INT64:
      return as(int64_t{});
    default:
      return as(uint64_t{});
  }
}

/// Puts the longest columns first once there are more than `most`, and drops those past the limit.
void KeepLongest(DataTable& table, size_t most) {
  if (table.columns.size() <= most) return;
  std::ranges::stable_sort(table.columns, std::greater(),
                           [](const Column& column) { return column.values.size(); });
  table.columns.resize(std::min(table.columns.size(), kMostColumns));
}

/// Samples run along the longest dimension, since Simulink and QUARC save a signal in each row.
void AddArray(const matvar_t& array, const std::string& name, DataTable& table) {
  const size_t samples = *std::max_element(array.dims, array.dims + array.rank);
  if (samples < 2) return;
  const size_t signals = ElementsOf(array) / samples;
  const bool in_columns = array.dims[0] == samples;
  for (size_t signal = 0; signal < signals; ++signal) {
    KeepLongest(table, 2 * kMostColumns);
    const std::string heading = signals == 1 ? name : fmt::format("{}_{}", name, signal + 1);
    Column& column = table.columns.emplace_back(ColumnHeaded(heading));
    column.values.reserve(samples);
    for (size_t k = 0; k < samples; ++k) {
      column.values.push_back(
          ElementOf(array, in_columns ? signal * samples + k : k * signals + signal));
    }
  }
}

void AddVariable(matvar_t* variable, const std::string& name, int depth, DataTable& table) {
  if (variable == nullptr || variable->data == nullptr || depth > kDeepestNesting) return;
  const size_t count = ElementsOf(*variable);
  const auto element = [&](size_t i) {
    return count == 1 ? name : fmt::format("{}_{}", name, i + 1);
  };
  if (variable->class_type == MAT_C_STRUCT) {
    char* const* fields = Mat_VarGetStructFieldnames(variable);
    for (size_t i = 0; i < count; ++i) {
      for (size_t field = 0; field < Mat_VarGetNumberOfFields(variable); ++field) {
        AddVariable(Mat_VarGetStructFieldByIndex(variable, field, i),
                    element(i) + "." + fields[field], depth + 1, table);
      }
    }
  } else if (variable->class_type == MAT_C_CELL) {
    for (size_t i = 0; i < count; ++i) {
      AddVariable(Mat_VarGetCell(variable, static_cast<int>(i)), element(i), depth + 1, table);
    }
  } else if (IsRealArray(*variable)) {
    AddArray(*variable, name, table);
  }
}

/// Counts the variables of a v5 file. matio would read on into the data that MATLAB keeps behind
/// them for its objects, and would not complain of a file that was cut short.
size_t CountVariables(const std::filesystem::path& path) {
  constexpr std::streamoff kHeaderBytes = 128;
  constexpr std::streamoff kObjectOffsetAt = 116;
  std::ifstream file(path, std::ios::binary);
  std::array<unsigned char, 8> word{};
  const auto read_at = [&](std::streamoff at) {
    return file.seekg(at).read(reinterpret_cast<char*>(word.data()), word.size()).good();
  };
  const bool little = read_at(kHeaderBytes - 8) && word[6] == 'I';
  read_at(kObjectOffsetAt);
  const int64_t objects_at = little ? boost::endian::load_little_s64(word.data())
                                    : boost::endian::load_big_s64(word.data());
  size_t count = 0;
  std::streamoff at = kHeaderBytes;
  for (; at != objects_at && read_at(at); ++count) {
    at += 8 + std::streamoff{little ? boost::endian::load_little_u32(&word[4])
                                    : boost::endian::load_big_u32(&word[4])};
  }
  if (at > static_cast<std::streamoff>(std::filesystem::file_size(path))) {
    Refuse("", "{} is damaged: it ends in the middle of a variable", path.string());
  }
  return count;
}

/// matio reports other damage only through its log.
std::string& MatComplaint() {
  static std::string complaint;
  return complaint;
}

}  // namespace

DataTable ReadMatTable(const std::filesystem::path& path) {
  DataTable table{.source = path.string()};
  const MatWithoutObjects readable(path);
  MatComplaint().clear();
  Mat_LogInitFunc("rigloop", [](int level, auto* message) {
    if (level <= MATIO_LOG_LEVEL_CRITICAL) MatComplaint() = message;
  });
  const std::unique_ptr<mat_t, decltype(&Mat_Close)> file(
      Mat_Open(readable.path().c_str(), MAT_ACC_RDONLY), Mat_Close);
  if (!file) Refuse("", "cannot read {} as a MAT file", table.source);
  size_t left = Mat_GetVersion(file.get()) == MAT_FT_MAT5 ? CountVariables(path) : SIZE_MAX;
  for (size_t bytes = 0; left > 0 && MatComplaint().empty(); --left) {
    const MatVariable head{Mat_VarReadNextInfo(file.get()), Mat_VarFree};
    if (!head) break;
    const bool container = head->class_type == MAT_C_STRUCT || head->class_type == MAT_C_CELL;
    if (head->name == nullptr || (!container && !IsRealArray(*head))) continue;
    bytes += std::max(Mat_VarGetSize(head.get()), ElementsOf(*head) * sizeof(double));
    if (bytes > kMostValues * sizeof(double)) {
      Refuse("", "{} holds more than the limit of {} values", table.source, kMostValues);
    }
    if (Mat_VarReadDataAll(file.get(), head.get()) == 0 && MatComplaint().empty()) {
      AddVariable(head.get(), head->name, 0, table);
    }
  }
  if (!MatComplaint().empty()) Refuse("", "{} is damaged: {}", table.source, MatComplaint());
  KeepLongest(table, 0);
  if (table.columns.empty()) {
    Refuse("", "{} holds no arrays of real numbers; save a table or a timeseries as plain arrays",
           table.source);
  }
  return table;
}

}  // namespace rigloop
