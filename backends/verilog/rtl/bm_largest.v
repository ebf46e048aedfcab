// The largest of COUNT unsigned words, by a tree of comparators. Combinational.
module bm_largest #(
    parameter BITS = 8,
    parameter COUNT = 2
) (
    input  wire [COUNT*BITS-1:0] words,
    output wire [BITS-1:0]       largest
);
    function [BITS-1:0] tournament(input [COUNT*BITS-1:0] all_words);
        integer seat_gap, seat_no;
        reg [COUNT*BITS-1:0] best_yet;
        begin
            best_yet = all_words;
            for (seat_gap = 1; seat_gap < COUNT; seat_gap = 2 * seat_gap)
                for (seat_no = 0; seat_no + seat_gap < COUNT; seat_no = seat_no + 2 * seat_gap)
                    if (best_yet[(seat_no+seat_gap)*BITS+:BITS] > best_yet[seat_no*BITS+:BITS])
                        best_yet[seat_no*BITS+:BITS] = best_yet[(seat_no+seat_gap)*BITS+:BITS];
            tournament = best_yet[BITS-1:0];
        end
    endfunction

    assign largest = tournament(words);
endmodule
