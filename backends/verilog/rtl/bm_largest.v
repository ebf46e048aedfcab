// The largest of COUNT unsigned words, by a tree of comparators. Combinational.
module bm_largest #(
    parameter BITS = 8,
    parameter COUNT = 2
) (
    input  wire [COUNT*BITS-1:0] words,
    output wire [BITS-1:0]       largest
);
    function [BITS-1:0] tournament(input [COUNT*BITS-1:0] entrants);
        integer gap, i;
        reg [COUNT*BITS-1:0] left;
        begin
            left = entrants;
            for (gap = 1; gap < COUNT; gap = gap + gap)
                for (i = 0; i + gap < COUNT; i = i + gap + gap)
                    if (left[(i+gap)*BITS+:BITS] > left[i*BITS+:BITS])
                        left[i*BITS+:BITS] = left[(i+gap)*BITS+:BITS];
            tournament = left[BITS-1:0];
        end
    endfunction

    assign largest = tournament(words);
endmodule
