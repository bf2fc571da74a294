// What the Python tests cannot reach cheaply: the limit on atoms, and sources that are slow or never end.

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "TextSource.h"
#include "potmap/io/PqrReader.h"

namespace PotMap {
namespace {

std::string atoms(int count) {
    std::string text;
    for (int i = 0; i < count; i++) {
        text += "ATOM 1 NA NA 1 " + std::to_string(i) + ".5 2.0 3.0 1.0 1.5\r\n";
    }
    return text;
}

std::string refusal(PqrReader reader) {
    try {
        reader.readModel();
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    return "none";
}

TEST(PqrReader, RefusesTheFirstAtomOverTheLimit) {
    EXPECT_EQ(refusal(PqrReader(textSource(atoms(3)), 3)), "none");
    EXPECT_EQ(refusal(PqrReader(textSource(atoms(9)), 3)), "line 4: more than the limit of 3 atoms in one model");
}

TEST(PqrReader, CountsTheFirstModelWithoutParsingIt) {
    EXPECT_NO_THROW(PqrReader::checkSize(textSource("MODEL 1\n" + atoms(3) + "ENDMDL\n" + atoms(3)), 3));
    EXPECT_THROW(PqrReader::checkSize(textSource(atoms(2) + "TER\nHETATM ?\nHETATM ?\n"), 3), std::invalid_argument);
}

TEST(PqrReader, StopsReadingAnEndlessLine) {
    const auto endless = [](char* buffer, std::size_t capacity) {
        std::fill_n(buffer, capacity, 'x');
        return capacity;
    };
    EXPECT_EQ(refusal(PqrReader(endless)), "line 1: longer than the limit of 65536 characters");
}

TEST(PqrReader, JoinsThePiecesOfASlowSource) {
    constexpr int Count = 5000;
    const std::string text = atoms(Count);
    PqrReader reader(textSource(text, 7));
    ASSERT_TRUE(reader.readModel());
    ASSERT_EQ(reader.positions().size(), 3U * Count);
    for (std::size_t i = 0; i < Count; i++) {
        ASSERT_EQ(reader.positions()[3 * i], static_cast<double>(i) + 0.5);
    }
    EXPECT_FALSE(reader.readModel());
}

}  // namespace
}  // namespace PotMap
